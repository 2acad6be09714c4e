"""One library in PostgreSQL and a bucket, used from several machines' folders."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from sqlalchemy import inspect, text
from sqlmodel import SQLModel, select

from core.errors import CmdrError, NotFoundError
from core.indexing import leases
from core.indexing.processes import LEASE_SECONDS
from core.indexing.store import Store
from core.library import Choices
from core.retrieval.terms import index_terms
from storage import plain_sql, postgres
from storage.models import Job, Worker
from storage.states import Stage, State
from tests.indexing.team import services
from tests.server.serving import serving


@pytest.fixture
def store(shared):
    with closing(Store(shared)) as store:
        yield store


def objects(s3, settings):
    return {name.split("/", 3)[3] for name in s3.find(settings.storage)}


def sql(store, statement):
    with store.write() as session:
        found = session.connection().execute(text(statement))
        return found.all() if found.returns_rows else None


@pytest.mark.usefixtures("_quick_libraries")
def test_two_servers_see_what_either_adds_and_removes(
    shared, store, s3, library, pump, oven, tmp_path, until
):
    def best(server, query):
        found = server.http.post("/api/search", json={"query": query}).raise_for_status()
        return [(hit["doc"], hit["page"], hit["score"]) for hit in found.json()["hits"]]

    def left(name):
        return list((tmp_path / name).glob("shared/*/*/*"))

    library.wait([library.add(path).doc for path in (pump, oven)])
    urls = {"catalog": shared.catalog, "storage": shared.storage}
    with serving(tmp_path / "a", **urls) as a, serving(tmp_path / "b", **urls) as b:
        a.add(pump)
        b.add(oven)
        assert a.names() == b.names() == ["pump.pdf", "oven.pdf"]
        for query in ("How long is the warranty?", 'descale with "citric acid"'):
            alone = [(hit.doc, hit.page, hit.score) for hit in library.search(query).hits]
            assert best(a, query) == best(b, query) == alone
        assert b.library.render("pump.pdf", 1, 100) == a.library.render("pump.pdf", 1, 100)
        assert b.library.doctor() == []

        a.library.remove("pump.pdf")
        assert {doc for doc, *_ in best(b, "warranty")} <= {"oven.pdf"}
        a.library.remove("oven.pdf")
        assert (objects(s3, shared), left("a")) == ({"library"}, [])
        until(lambda: not left("b"))
    for table in ("document", "outline", "page", "page_terms", "job"):
        assert sql(store, f"SELECT count(*) FROM {table}") == [(0,)]


def test_another_machine_goes_on_where_one_stopped(
    machine, shared, store, s3, library, oven, gate, until
):
    def encoded():
        with store.read() as session:
            return session.exec(select(Job.done).filter_by(stage=Stage.ENCODE)).one()

    a, b = machine("a"), machine("b")
    a.start()
    a.add(oven)
    gate.allow(2)
    until(lambda: encoded() == 2)
    b.cancel("oven.pdf")
    gate.allow()
    a.close()
    b.retry("oven.pdf")
    b.wait()
    assert gate.starts == [("oven.pdf", 1), ("oven.pdf", 3)]
    library.wait([library.add(oven).doc])
    assert b.search("steam tank") == library.search("steam tank")

    b.reindex(b.recipe(Choices(pool=1)))
    b.wait()
    (volume,) = b.volumes()
    tables = {name.split("/")[1] for name in objects(s3, shared) if name.startswith("vectors")}
    assert tables == {f"{volume.index}.lance"}
    for name in s3.glob(f"{shared.storage}/*/vectors/*/data/*"):
        s3.pipe_file(name, s3.cat_file(name)[:100])
    assert ["vectors" in finding.problem for finding in b.doctor()] == [True]


def test_a_lease_goes_by_the_databases_clock_alone(machine, store, pump, monkeypatch):
    machine("a").add(pump)
    first = leases.claim(store, "first", [Stage.READ])
    # A container of the same name, whose clock is an hour ahead.
    sql(store, "UPDATE worker SET pid = 2000000000")
    monkeypatch.setattr(plain_sql, "time", SimpleNamespace(time=lambda: time.time() + 3600))
    assert leases.claim(store, "second", [Stage.READ]) is None
    sql(store, f"UPDATE worker SET heartbeat = heartbeat - {LEASE_SECONDS}")
    assert leases.claim(store, "second", [Stage.READ])
    for one_row in (False, True):
        with pytest.raises(leases.Interrupted), first.write(one_row):
            pass


def test_a_frozen_writer_loses_its_turn_and_its_changes(machine, shared, store, pump, monkeypatch):
    machine("a").add(pump)
    lease = leases.claim(store, "frozen", [Stage.READ])
    with closing(Store(shared)) as other, pytest.raises(CmdrError), monkeypatch.context() as patch:
        patch.setattr(postgres, "_LIMITS", postgres._LIMITS.replace("'60s'", "'500ms'"))
        with lease.write() as (_, job):
            patch.undo()
            job.state = State.DONE
            sql(other, "SELECT 1")
    assert sql(store, "SELECT DISTINCT state FROM job") == [("pending",)]


def test_a_checkpoint_holds_up_only_its_own_job(machine, store, pump, oven):
    library = machine("a")
    library.add(pump)
    with leases.claim(store, "writer", [Stage.READ]).write(one_row=True):
        assert library.add(oven).status == "queued"


def test_writers_that_open_a_new_catalog_together_lose_no_update(shared):
    def count_up(_):
        with closing(Store(shared)) as store:
            for _ in range(5):
                with store.write() as session:
                    worker = session.get(Worker, "w") or Worker(id="w", host="", pid=0, heartbeat=0)
                    worker.pid += 1
                    session.add(worker)
            store.check()
            return sql(store, "SELECT pid FROM worker")[0][0]

    with ThreadPoolExecutor(3) as pool:
        assert max(pool.map(count_up, range(3))) == 15


def test_the_tables_are_those_of_the_models_and_a_newer_format_is_refused(shared, store):
    with store.snapshot() as connection:
        for name, table in SQLModel.metadata.tables.items():
            made = {column["name"] for column in inspect(connection).get_columns(name)}
            assert made == set(table.columns.keys()), name
    sql(store, "UPDATE library SET format = 999")
    with pytest.raises(CmdrError, match=r"format 999.*upgrade"):
        Store(shared)


def test_keywords_match_as_they_do_in_a_folder(machine, store, library, make_pdf, until):
    pages = ["acid citric", "the citric acid", "no no no", "no " * 300 + "end", "café E-204", "."]
    path, shared = make_pdf("terms.pdf", *pages), machine("a")
    sql(store, "ALTER TABLE document ALTER id RESTART WITH 5000")  # Page ids pass 32 bits.
    for each in (shared, library):
        each.wait([each.add(path).doc])
    texts = ["citric acid", "acid", "no no", "no end", "cafe", "E204", "citr", "absent", ""]
    asked = [[index_terms(text)] for text in texts]
    asked += [[["acid"], ["end"]], [["'; --"], ['"'], ["\0"], ["%"], [":id"], ["x" * 5000]]]
    for phrases in asked:
        found = (each.shelf.match(phrases, each.volumes(), 9) for each in (shared, library))
        ours, theirs = ([match.page for match in matches] for matches in found)
        assert ours == theirs, phrases
    with pytest.raises(NotFoundError):
        shared.document("terms\0.pdf")


def test_a_wrong_pairing_deletes_nothing(machine, new_shared, shared, s3, library, pump, oven):
    """The folder holds a library of its own too."""
    own = library.file(library.add(oven).doc)
    machine("library").add(pump)
    before, other = objects(s3, shared), new_shared()
    stranger = machine("library", catalog=other.catalog)
    stranger.remove(stranger.add(pump).doc)
    assert objects(s3, shared) == before
    assert own.exists()
    with pytest.raises(CmdrError, match="does not hold the files"):
        machine("b", storage=other.storage)


def test_an_upload_survives_another_machines_tidying(machine, store, pump, monkeypatch):
    library = machine("a")
    write = library._store.write
    monkeypatch.setattr(library._store, "write", lambda: store.tidy() or write())
    library.add(pump)
    assert machine("b").file("pump.pdf").read_bytes() == library.file("pump.pdf").read_bytes()


def test_a_refusal_names_its_cause_and_no_secret(cmdr, shared, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    (closed,) = services.free_ports(1)
    login, place = shared.catalog.split("@")
    raw = f"postgresql://cmdr:{services.PASSWORD}"
    cases = [
        (replace(shared, catalog=f"{login}-wrong@{place}"), "password authentication failed"),
        (replace(shared, catalog=f"{login}@127.0.0.1:{closed}/x"), "refused"),
        (replace(shared, catalog=f"postgresql://cmdr@{place}?password=zyxq"), "authentication"),
        (replace(shared, catalog=f"{shared.catalog}_absent"), "does not exist"),
        (replace(shared, catalog=f"{raw}@{place}"), "percent-encoded"),
        (replace(shared, catalog="postgresql://cmdr:zyxq/library"), "must look like"),
        (replace(shared, catalog="password=zyxq"), "must look like"),
        (replace(shared, storage="s3://key:zyxq@team/x"), "AWS_SECRET_ACCESS_KEY"),
        (replace(shared, storage=""), "both"),
    ]
    for settings, cause in cases:
        monkeypatch.setenv("CMDR_CATALOG", settings.catalog)
        monkeypatch.setenv("CMDR_STORAGE", settings.storage)
        outcome = cmdr("list")
        assert (outcome.status, cause in outcome.err) == (1, True), outcome.err
        assert "zyxq" not in outcome.out + outcome.err + caplog.text + repr(settings)


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong-zyxq", "signature"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:{closed}", "Could not connect"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:{closed}", "must look like https"),
    ],
)
def test_a_bucket_out_of_reach_leaves_the_database_blank(
    machine, pump, monkeypatch, variable, value, cause
):
    from s3fs import S3FileSystem

    with monkeypatch.context() as patch:
        patch.setenv(variable, value.format(closed=services.free_ports(1)[0]))
        patch.setattr(S3FileSystem, "cachable", False)
        patch.setattr(S3FileSystem, "retries", 1)
        with pytest.raises(CmdrError, match=cause) as refusal:
            machine("a")
    assert "zyxq" not in str(refusal.value)
    assert machine("a").add(pump).status == "queued"
