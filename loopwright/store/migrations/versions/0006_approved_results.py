"""Version 0.1 called approved work adopted, though nobody had said that it was used."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute(
        "UPDATE accounts SET result = replace(result, 'adopted', 'approved') "
        "WHERE feedback IS NULL AND result IN ('adopted', 'adopted after rework')"
    )
