import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pymupdf
import pytest
from typer.main import get_command

from app.cli.main import app
from core.sample import SAMPLE_NAME

ROOT = Path(__file__).parents[2]


def listed(cmdr):
    return {each["doc"]: each["status"] for each in cmdr("list", "--json").json()}


def test_add_list_search_remove(cmdr, make_pdf):
    assert cmdr("add", make_pdf("pump.pdf", "Bronze impeller.", "Grease the bearings.")).status == 0
    (document,) = cmdr("list", "--json").json()
    assert (document["doc"], document["pages"], document["status"]) == ("pump.pdf", 2, "ready")
    assert cmdr("search", "lubricating bearings", "--json").json()["hits"][0]["page"] == 2
    assert cmdr("remove", "pump.pdf").status == 0
    assert "empty" in cmdr("list").out


def test_a_folder_is_searched_and_a_bad_file_stops_no_other(cmdr, make_pdf, tmp_path):
    make_pdf("deep/er/LOUD.PDF", "one")
    make_pdf("z.pdf", "two")
    for name in ("a-empty.pdf", "notes.txt", "icon.png", "._z.pdf"):
        (tmp_path / "given" / name).touch()
    (tmp_path / "bare").mkdir()
    done = cmdr("add", tmp_path / "given", tmp_path / "absent.pdf", tmp_path / "bare")
    assert done.status == 1
    empty, absent, bare = done.err.splitlines()
    assert "a-empty.pdf: The file is empty" in empty
    assert "absent.pdf: The file cannot be opened" in absent
    assert "bare: The folder holds no PDF" in bare
    assert listed(cmdr) == {"LOUD.PDF": "ready", "z.pdf": "ready"}


def test_the_user_is_told_of_repeats_and_name_clashes(cmdr, make_pdf):
    cmdr("add", make_pdf("m.pdf", "old"))
    assert "already in the library" in cmdr("add", make_pdf("m.pdf", "old")).err
    assert 'added as "m (2).pdf"' in cmdr("add", make_pdf("m.pdf", "new")).err
    assert cmdr("add", make_pdf("m.pdf", "newer"), "--replace").out == "m.pdf: ready, 1 page\n"
    assert set(listed(cmdr)) == {"m.pdf", "m (2).pdf"}


def test_files_of_one_command_never_replace_each_other(cmdr, make_pdf):
    cmdr("add", make_pdf("a/m.pdf", "one"), make_pdf("b/m.pdf", "two"), "--replace")
    assert len(listed(cmdr)) == 2


def first_pages(library):
    return {each.doc: library.page(each.doc, 1).text.strip() for each in library.documents()}


def test_adding_a_folder_again_takes_in_only_what_changed(cmdr, library, make_pdf, monkeypatch):
    folder = make_pdf("same.pdf", "same").parent
    make_pdf("deep/edited.pdf", "before")
    deleted = make_pdf("deleted.pdf", "deleted")
    cmdr("add", folder)
    with monkeypatch.context() as patch:
        patch.delattr("core.library.Library.add")
        again = cmdr("add", folder, "--collection", "shop")
    assert (again.status, again.out, again.err) == (0, "3 files unchanged\n", "")

    cmdr("rename", "edited.pdf", "Manual")
    make_pdf("deep/edited.pdf", "after")
    make_pdf("same.pdf", "same")
    make_pdf("new.pdf", "new")
    deleted.unlink()
    done = cmdr("add", folder)
    assert done.out == "1 file unchanged\nManual: ready, 1 page\nnew.pdf: ready, 1 page\n"
    assert "edited.pdf: changed" in done.err
    expected = {"same.pdf": "same", "deleted.pdf": "deleted", "Manual": "after", "new.pdf": "new"}
    assert first_pages(library) == expected
    assert library.document("Manual").collections == ("shop",)
    assert cmdr("add", folder).out == "3 files unchanged\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a": "one", "b": "two"}, {"a": "two", "b": "one"}),
        ({"a": "one"}, {"a": "two", "old": "one"}),
        ({"a": "one", "copy": "one"}, {"a": "two", "copy": "one"}),
        ({"a": "one", "b": "two"}, {"a": "two"}),
    ],
    ids=["swapped", "archived", "copied", "overwritten"],
)
def test_content_that_only_moved_is_not_lost(cmdr, library, make_pdf, tmp_path, before, after):
    for files in (before, after):
        for name, text in files.items():
            make_pdf(f"{name}.pdf", text)
        assert cmdr("add", tmp_path / "given").status == 0
    assert sorted(first_pages(library).values()) == ["one", "two"]


def test_a_password(cmdr, make_pdf):
    path = make_pdf("safe.pdf", "vault", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sesame")
    refused = cmdr("add", path)
    assert refused.status == 1
    assert "password" in refused.err
    assert cmdr("add", path, "--password", "sesame").status == 0


def test_another_recipe_takes_a_reindex(cmdr, make_pdf):
    cmdr("add", make_pdf("a.pdf", "one"), "--encoder", "text")
    others = make_pdf("b.pdf", "two"), make_pdf("c.pdf", "three")
    refused = cmdr("add", *others, "--preset", "paper")
    assert (refused.status, refused.err.count("cmdr reindex")) == (1, 1)
    assert "window 4, stride 2, pool 1" in cmdr("reindex", "--preset", "paper").out
    assert cmdr("add", *others, "--preset", "paper").status == 0


def test_cancel_retry_and_rename(cmdr, library, make_pdf):
    library.add(make_pdf("a.pdf", "one"))
    assert cmdr("cancel", "a.pdf").out == "a.pdf: cancelled\n"
    assert "cancelled 0%" in cmdr("list").out
    assert cmdr("rename", "a.pdf", "b.pdf").status == 0
    assert cmdr("retry").status == 0
    assert listed(cmdr) == {"b.pdf": "ready"}


def test_doctor_reports_mends_and_fails_on_what_it_cannot_mend(cmdr, library, make_pdf):
    cmdr("add", make_pdf("a.pdf", "one"))
    for path in library.settings.folder.glob("vectors/*/data/*"):
        path.unlink()
    mended = cmdr("doctor")
    assert (mended.status, listed(cmdr)) == (0, {"a.pdf": "ready"})
    assert "Mending: a.pdf" in mended.err
    assert library.encoder().describe() in mended.out
    library.file("a.pdf").unlink()
    assert cmdr("doctor").status == 1


@pytest.mark.parametrize("command", ["remove", "cancel", "retry", "collect"])
def test_an_unknown_document_is_one_sentence(cmdr, command):
    done = cmdr(command, "absent.pdf")
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
    assert "absent.pdf" in done.err


def test_a_library_folder_that_cannot_be_one_is_one_sentence(cmdr, tmp_path):
    (tmp_path / "library").write_text("a file")
    done = cmdr("list")
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert "cannot be used" in done.err


def modules_after(*arguments):
    code = (
        "import atexit, json, sys; from app.cli.main import main\n"
        "atexit.register(lambda: print(json.dumps(list(sys.modules)))); main()"
    )
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, cwd=ROOT)
    assert done.returncode == 0
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("command", ["--help", "list"])
def test_light_commands_load_nothing_heavy(command):
    heavy = {"torch", "lancedb", "gradio", "numba", "numpy", "pymupdf", "onnxruntime", "fastapi"}
    assert heavy.isdisjoint(modules_after(command))


@pytest.mark.parametrize(
    ("arguments", "unneeded"),
    [
        (["rename", SAMPLE_NAME, "other.pdf"], {"numba", "onnxruntime", "lancedb"}),
        (["search", "gland nut"], {"onnx", "torch", "lancedb", "scipy.cluster"}),
    ],
)
def test_commands_load_only_what_they_use(sample_copy, arguments, unneeded):
    sample_copy.search("gland nut")  # Graphs and caches are made once.
    assert unneeded.isdisjoint(modules_after(*arguments))


def test_output_is_utf8_whatever_the_console_claims(library, make_pdf):
    library.add(make_pdf("a.pdf", "one"), name="取扱説明書.pdf")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "app.cli", "list"]
    done = subprocess.run(command, capture_output=True, cwd=ROOT, env=environment)
    assert "取扱説明書.pdf" in done.stdout.decode()


def test_every_command_has_examples_that_it_accepts():
    root = get_command(app)
    for name, command in root.commands.items():
        examples = [shlex.split(line) for line in command.epilog.splitlines()[2:]]
        assert examples and all(words[:2] == ["cmdr", name] for words in examples)
        for words in examples:
            command.make_context(name, words[2:], parent=root.make_context("cmdr", [name]))


def test_the_shell_completes_commands_and_names(cmdr, library, make_pdf, monkeypatch):
    library.add(make_pdf("a.pdf", "one"), name="my $(pump).pdf")
    monkeypatch.setenv("_CMDR_COMPLETE", "complete_bash")
    for typed, meant in (("cmdr sea", "search"), ("cmdr search --doc m", "my $(pump).pdf")):
        monkeypatch.setenv("COMP_WORDS", typed)
        monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
        offered = cmdr().out
        assert (shlex.split(offered), "$(" in offered) == ([meant], False)


def test_the_manual_names_every_command_and_option():
    manual = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    commands = get_command(app).commands
    assert [name for name in commands if f"`cmdr {name}" not in manual] == []
    flags = (p.opts[0] for name in ("serve", "add", "search") for p in commands[name].params)
    assert [flag for flag in flags if flag.startswith("-") and f"`{flag}" not in manual] == []
