from tests.service.toy.service import Order, square
from thalweg_service.jobs.attempt import MAX_LOST_WORKERS, Attempt
from thalweg_service.jobs.database import open_database
from thalweg_service.jobs.reaper import SILENT_LOOKS, Reaper
from thalweg_service.jobs.table import JobTable
from thalweg_service.settings import Settings


def test_only_silence_requeues_a_job_and_not_for_ever(tmp_path):
    table = JobTable(open_database(Settings(data_dir=tmp_path), "toy"), "toy", tmp_path, max_queued=1)
    id, reaper = table.submit(square, Order()).id, Reaper(table)
    for _ in range(MAX_LOST_WORKERS):
        attempt = Attempt.claim(table, id)
        for _ in range(2):
            assert attempt.beat(0.5, "alive")
            for _ in range(SILENT_LOOKS):
                reaper.look()
        reaper.look()
        assert not attempt.succeed("{}")
    job = table.get(id)
    assert (job.state, job.crashes) == ("failed", 0)
    assert "died 10 times" in job.error
