import shutil

import pytest


@pytest.fixture(autouse=True)
def _versions(template_dir):
    """`new_order` v2 fails to render its email, and v3 is sound."""
    for version in ("v2", "v3"):
        shutil.copytree(template_dir / "new_order/v1", template_dir / "new_order" / version)
    (template_dir / "new_order/v2/en/email.subject.txt").write_text("Order {{ order_number }}")
