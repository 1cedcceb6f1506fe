"""Why a check cannot run on the baseline, if that is why it fails."""

from activities.project import Project
from activities.workspace.environment import Environment
from activities.workspace.installing import proposed_setup
from loopwright.domain.checks import CheckRun
from loopwright.domain.job import JobCriterion
from loopwright.domain.obstacles import Setting, obstacle
from loopwright.domain.rounds import Snapshot
from loopwright.domain.setup import MANIFESTS

MOST_MANIFESTS = 30


def diagnose(
    project: Project,
    environment: Environment | None,
    baseline: Snapshot,
    criterion: JobCriterion,
    run: CheckRun,
) -> str | None:
    if not run.exit_code:
        return None
    snapshots = project.snapshots
    manifests = sorted(MANIFESTS.match_files(snapshots.files(baseline)), key=lambda path: path.count("/"))
    setting = Setting(
        goal=project.job.goal,
        check=criterion.check or "",
        manifests="\n".join(snapshots.read(baseline, path) for path in manifests[:MOST_MANIFESTS]),
        withheld=environment.withheld if environment else (),
        recipe="" if project.job.setup else proposed_setup(project, baseline),
    )
    return obstacle(run, setting, tolerant=bool(criterion.tolerate))
