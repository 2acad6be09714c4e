import base64
import io
import os
import sys
from contextlib import closing

import anyio
from mcp import Client, StdioServerParameters
from PIL import Image

from app.assistant import create_server
from app.source import Sources
from core.sample import EXAMPLES, SAMPLE_NAME
from tests.server.serving import serving

FAR = EXAMPLES[2]
PLACE = {"doc": SAMPLE_NAME, "page": FAR.page}


def call(server, *calls):
    async def session():
        async with Client(server) as client:
            return [await client.call_tool(name, arguments) for name, arguments in calls]

    return anyio.run(session)


def headings(result):
    return [
        part.text.split("\n")[0] if part.type == "text" else part.type for part in result.content
    ]


def test_an_assistant_lists_searches_and_reads_through_a_running_server(serve_sample):
    library = serve_sample(password="sesame").library
    # With no model to be had, only the server can have answered.
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(library.settings.folder / "none")}
    command = StdioServerParameters(
        command=sys.executable, args=["-m", "app.cli", "mcp"], env=os.environ | offline
    )
    listed, found, read, wrong = call(
        command,
        ("list_documents", {}),
        ("search", {"query": FAR.question, "k": 3}),
        ("read_page", PLACE | {"query": FAR.question}),
        ("read_page", PLACE | {"page": 99}),
    )
    assert [each["doc"] for each in listed.structured_content["documents"]] == [SAMPLE_NAME]
    hits = found.structured_content["hits"]
    assert (len(hits), hits[0]["page"]) == (3, FAR.page)
    assert FAR.context_page in [lender["page"] for lender in hits[0]["context"]]

    assert headings(read)[:2] == [f"# {SAMPLE_NAME}, page {FAR.page}", "image"]
    far = next(n for n, h in enumerate(headings(read)) if f"page {FAR.context_page} (context" in h)
    assert read.content[far].text.endswith(library.page(SAMPLE_NAME, FAR.context_page).text)
    picture = Image.open(io.BytesIO(base64.b64decode(read.content[far + 1].data)))
    assert picture.get_format_mimetype() == read.content[far + 1].mime_type
    assert wrong.is_error and "no page 99" in wrong.content[0].text


def test_it_works_alone_and_follows_a_server_that_comes_and_goes(sample_copy):
    calls = [
        ("search", {"query": FAR.question, "docs": [SAMPLE_NAME]}),
        ("read_page", PLACE | {"page": 1, "images": False}),
        ("search", {"query": "lamp", "collections": ["absent"]}),
    ]
    with closing(Sources(sample_copy.settings)) as sources:
        with serving(sample_copy.settings.folder):
            through_server = call(create_server(sources), *calls)
        _, read, refused = alone = call(create_server(sources), *calls)
    assert alone == through_server
    assert [line.partition(", ")[2] for line in headings(read)] == [
        "page 1",
        "page 2 (context: next page)",
    ]
    assert refused.is_error and "absent" in refused.content[0].text
