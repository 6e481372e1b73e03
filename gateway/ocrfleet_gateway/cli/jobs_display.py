"""Shows jobs to a person: a table, a sentence, and a progress bar."""

import asyncio
import datetime

import rich.console
import rich.table
import rich.text

from ocrfleet_gateway import errors
from ocrfleet_gateway.cli import console, jobs_client
from ocrfleet_gateway.cli.gateway import Gateway
from ocrfleet_gateway.cli.options import GatewaySettings
from ocrfleet_gateway.jobs import status

_POLL_SECONDS = 0.5
# With no terminal for a bar, a line this often.
_POLLS_PER_LINE = 60


async def watch(remote: GatewaySettings, job_id: str) -> bool:
    """Whether the job succeeded."""
    async with Gateway(remote) as gateway:
        job, outage, told, polls = await jobs_client.describe(gateway, job_id), jobs_client.Outage(), None, 0
        with console.progress_bar() as bar:
            task = bar.add_task("")
            while job.status in status.UNFINISHED:
                ended = job.pages.done + job.pages.failed
                bar.update(
                    task,
                    description=f"{_documents(job)}{_rate(job)}; pages",
                    completed=ended,
                    total=job.pages.total or None,
                )
                news = job.waiting or ("The job is paused." if job.status == "paused" else None)
                if news and news != told:
                    console.say(news, "dim")
                told, polls = news, polls + 1
                if bar.disable and polls % _POLLS_PER_LINE == 0:
                    console.say(sentence(job))
                await asyncio.sleep(_POLL_SECONDS)
                try:
                    job = await jobs_client.describe(gateway, job_id)
                    outage.over()
                except errors.UnavailableError as error:
                    await outage.wait(error)
    console.say(sentence(job), "green" if job.status == "succeeded" else "red")
    if job.documents.failed:
        console.say(f"`ocrfleet jobs results --failed {job.id}` says why, and `retry` reads them again.")
    return job.status == "succeeded"


def sentence(job: status.Job) -> str:
    counts = f"{_documents(job)}, {_share(job.pages)} pages"
    notes = [
        f"{count:,} {what}"
        for count, what in (
            (job.documents.skipped, "unchanged"),
            (job.documents.failed, "failed"),
            (job.pages.failed, "pages failed"),
        )
        if count
    ]
    details = f" ({', '.join(notes)})" if notes else ""
    left = f", about {datetime.timedelta(seconds=job.seconds_left)} left" if job.seconds_left else ""
    after = [job.error and job.error.message, job.expires_at and f"It is kept until {_time(job.expires_at)}."]
    return " ".join([f"{job.id} {job.status}: {counts}{details}{_rate(job)}{left}.", *map(str, filter(None, after))])


def table(found: status.JobList) -> None:
    if not found.data:
        console.say("There are no jobs.")
        return
    shown = rich.table.Table(
        "JOB", "STATUS", "DOCUMENTS", "FAILED", "PAGES", "SUBMITTED", "SOURCE", box=None, pad_edge=False
    )
    for job in found.data:
        cells = (job.id, job.status, _share(job.documents), f"{job.documents.failed:,}", _share(job.pages))
        shown.add_row(*cells, _time(job.created_at), rich.text.Text(console.printable(job.source or "")))
    # Wide enough that an id is never cut short.
    rich.console.Console(width=2000).print(shown)
    if found.has_more:
        console.say("There are more; raise --limit.", "dim")


def _share(counts: status.Counts) -> str:
    return f"{counts.done:,}/{'' if counts.exact else '~'}{counts.total:,}"


def _documents(job: status.Job) -> str:
    return f"{_share(job.documents)} documents"


def _rate(job: status.Job) -> str:
    return f", {job.pages_per_second:.1f} pages/s" if job.pages_per_second else ""


def _time(seconds: int) -> str:
    return f"{datetime.datetime.fromtimestamp(seconds, datetime.UTC).astimezone():%Y-%m-%d %H:%M}"
