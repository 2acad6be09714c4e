from core.encoders.document import encode_document
from core.encoders.loading import load_encoder
from core.encoders.recipe import resolve_recipe
from core.retrieval.maxsim import maxsim
from tests.encoders.conftest import Texts


def test_the_shipped_adapter_carries_a_subject_over_a_page_break():

    def lead(recipe):
        """Of the page that answers over the page that only names the subject."""
        encoder = load_encoder(recipe)
        asked = encoder.encode_query("What is the default timeout of the backup scheduler?").vectors
        pages = list(encode_document(encoder, recipe, source))
        return maxsim(asked, pages[2].vectors) - maxsim(asked, pages[1].vectors)

    source = Texts(
        [
            "Printers are added from the settings menu, and removed in the same way.",
            "The backup scheduler copies changed files every night. It has these options:",
            "retries: how often to try again. timeout: seconds to wait, 30 by default.",
        ]
    )
    adapted = resolve_recipe(adapter="cmdr-text")
    assert (adapted.encoder, adapted.window, adapted.stride) == ("text", 4, 2)
    assert lead(adapted) > max(0, lead(resolve_recipe("text", 4)))
