import shutil

import pytest


@pytest.fixture
def version_two(template_dir):
    copy = shutil.copytree(template_dir / "new_order/v1", template_dir / "new_order/v2")
    (copy / "en/email.subject.txt").write_text("Version two of {{ order_id }}")
