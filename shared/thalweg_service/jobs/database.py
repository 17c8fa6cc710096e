"""The job table's schema, and a connection to SQLite or PostgreSQL with that schema up to date."""

import sqlalchemy as sql
from alembic import command
from alembic.config import Config
from filelock import FileLock

from thalweg_service.settings import Settings

DatabaseAway = (sql.exc.OperationalError, sql.exc.InterfaceError, sql.exc.TimeoutError)

metadata = sql.MetaData()

jobs = sql.Table(
    "jobs",
    metadata,
    sql.Column("id", sql.String(24), primary_key=True),
    sql.Column("service", sql.String(32), nullable=False),
    sql.Column("kind", sql.String(32), nullable=False),
    sql.Column("lane", sql.String(8), nullable=False),
    sql.Column("state", sql.String(16), nullable=False),
    sql.Column("parent_id", sql.String(24), index=True),
    sql.Column("position", sql.Integer),
    sql.Column("idempotency_key", sql.String(255)),
    sql.Column("attempt", sql.Integer, nullable=False, default=0),
    sql.Column("crashes", sql.Integer, nullable=False, default=0),
    sql.Column("lost_workers", sql.Integer, nullable=False, default=0),
    sql.Column("beats", sql.Integer, nullable=False, default=0),
    sql.Column("fraction", sql.Double, nullable=False, default=0.0),
    sql.Column("message", sql.Text, nullable=False, default=""),
    sql.Column("created_at", sql.Double, nullable=False),
    sql.Column("started_at", sql.Double),
    sql.Column("ended_at", sql.Double),
    sql.Column("request", sql.Text, nullable=False),
    sql.Column("error", sql.Text),
    sql.Column("result", sql.Text),
    sql.UniqueConstraint("service", "idempotency_key", name="uq_jobs_idempotency"),
    sql.Index("ix_jobs_service_state", "service", "state"),
)

stores = sql.Table(
    "stores",
    metadata,
    sql.Column("service", sql.String(32), primary_key=True),
    sql.Column("identity", sql.String(24), nullable=False),
)

# A cut network must show as an error within seconds, not when TCP gives up.
POSTGRES_TIMEOUTS = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}


def open_database(settings: Settings, service: str) -> sql.Engine:
    default = sql.URL.create("sqlite", database=str(settings.store(service) / "jobs.sqlite"))
    url = sql.make_url(settings.database_url or default)
    if url.get_backend_name() == "sqlite":
        engine = sql.create_engine(url, connect_args={"timeout": 30})
    else:
        url = url.set(drivername="postgresql+psycopg")
        engine = sql.create_engine(url, pool_pre_ping=True, pool_timeout=5, connect_args=POSTGRES_TIMEOUTS)
    with FileLock(settings.data_dir / "migration.lock"), engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "thalweg_service.jobs:migrations")
        command.upgrade(config, "head")
    return engine
