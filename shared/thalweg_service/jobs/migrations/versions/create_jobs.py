"""Create the job table, and the table that names each service's data folder."""

import sqlalchemy as sql
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    # SQLite commits each of these statements by itself, so a first start that was killed may have run some.
    op.create_table(
        "jobs",
        sql.Column("id", sql.String(24), primary_key=True),
        sql.Column("service", sql.String(32), nullable=False),
        sql.Column("kind", sql.String(32), nullable=False),
        sql.Column("lane", sql.String(8), nullable=False),
        sql.Column("state", sql.String(16), nullable=False),
        sql.Column("parent_id", sql.String(24)),
        sql.Column("position", sql.Integer),
        sql.Column("idempotency_key", sql.String(255)),
        sql.Column("attempt", sql.Integer, nullable=False),
        sql.Column("crashes", sql.Integer, nullable=False),
        sql.Column("lost_workers", sql.Integer, nullable=False),
        sql.Column("beats", sql.Integer, nullable=False),
        sql.Column("fraction", sql.Double, nullable=False),
        sql.Column("message", sql.Text, nullable=False),
        sql.Column("created_at", sql.Double, nullable=False),
        sql.Column("started_at", sql.Double),
        sql.Column("ended_at", sql.Double),
        sql.Column("request", sql.Text, nullable=False),
        sql.Column("error", sql.Text),
        sql.Column("result", sql.Text),
        sql.UniqueConstraint("service", "idempotency_key", name="uq_jobs_idempotency"),
        if_not_exists=True,
    )
    op.create_index("ix_jobs_parent_id", "jobs", ["parent_id"], if_not_exists=True)
    op.create_index("ix_jobs_service_state", "jobs", ["service", "state"], if_not_exists=True)
    op.create_table(
        "stores",
        sql.Column("service", sql.String(32), primary_key=True),
        sql.Column("identity", sql.String(24), nullable=False),
        if_not_exists=True,
    )
