import errno
from pathlib import Path

import pytest

from thalweg_degeneracy.readers.files import File, blaming
from thalweg_service.errors import InvalidInputError


@pytest.mark.parametrize(
    ("number", "raised"), [(errno.ENOSPC, OSError), (errno.EDQUOT, OSError), (errno.EINVAL, InvalidInputError)]
)
def test_a_full_disk_or_quota_is_not_blamed_on_the_file(number, raised):
    with pytest.raises(raised), blaming(File("chain.zip", Path("upload"))):
        raise OSError(number, "refused")
