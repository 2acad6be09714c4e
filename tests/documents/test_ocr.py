"""When OCR is asked for, and what it adds."""

import random
import string
from collections import Counter
from functools import cache

import numpy as np
import onnx
import pymupdf
import pytest
from PIL import Image

from core.documents.mojibake import looks_garbled
from core.encoders.graphs import FULL_RANGE, HALF_RANGE, weight_limit
from tests.documents.making import (
    LEFT,
    LINES,
    RIGHT,
    box_of,
    column,
    encoded,
    lines_of,
    needs_ocr,
    new_page,
    picture_of,
    red_box,
    remapped,
    scan,
    turned,
    write,
)

SHUFFLED = dict(
    zip(string.ascii_lowercase, random.Random(1).sample(string.ascii_lowercase, 26), strict=True)
)
WRONG_MAPS = {
    "private use": lambda c: chr(0xF000 + ord(c)),
    "shifted": lambda c: chr(max(ord(c) - 29, 33)),
    "shuffled": lambda c: SHUFFLED.get(c, c),
    "punctuation": lambda c: string.punctuation[ord(c) % 32],
    "some letters unmapped": lambda c: "\ue000" if c in "lg" else c,
    "accents": lambda c: chr(ord(c) + 127),
    "ideographs": lambda c: chr(0x6000 + 37 * ord(c)),
    "any script": lambda c: chr(0x400 + 29 * ord(c)),
}


@pytest.mark.parametrize("degrees", [0, 90, 180, 270, 4, -8, 93])
def test_a_scan_any_way_up(fully_read, degrees):
    original = write(write(new_page()), ["Beacon"], x=200, y=200, color=(1, 0, 0))
    picture = turned(picture_of(original), degrees)
    page = fully_read(scan(picture))
    assert page.ocr and lines_of(page) == [*LINES, "Beacon"]
    assert box_of(page, "Beacon") == pytest.approx(red_box(picture), abs=0.025)


def test_a_scan_that_the_file_turns_upright(fully_read):
    original = write(write(new_page()), ["Beacon"], x=200, y=200, color=(1, 0, 0))
    page = scan(turned(picture_of(original), 90))
    page.set_rotation(90)
    assert box_of(fully_read(page), "Beacon") == pytest.approx(red_box(picture_of(page)), abs=0.025)


def test_a_skewed_scan_of_two_columns(fully_read):
    original = write(write(new_page(440), column(LEFT)), column(RIGHT), x=230)
    text = fully_read(scan(turned(picture_of(original), 3))).text
    assert " ".join(text.split()) == f"{LEFT} {RIGHT}"


def test_a_scan_of_chinese_and_of_vertical_japanese(fully_read):
    across = write(new_page(), ["请在排水之前关闭进水阀门"], fontname="china-s", fontsize=14)
    assert fully_read(scan(picture_of(across))).text == "请在排水之前关闭进水阀门"
    down = new_page()
    for x, text in ((300, "排水する前に必ず給水"), (274, "の元栓を閉めること")):
        write(down, text, x=x, y=60, pitch=15, fontname="japan", fontsize=14)
    assert fully_read(scan(picture_of(down))).text.split() in (
        ["排水する前に必ず給水", "の元栓を閉めること"],
        ["排水する前に必ず給水の元栓を閉めること"],
    )


def test_one_word_on_a_huge_page(fully_read):
    page = new_page(6000, 6000)
    label = picture_of(write(new_page(120, 40), ["Lighthouse"], x=10, y=25))
    page.insert_image((4000, 5000, 4480, 5160), stream=encoded(label))
    assert box_of(fully_read(page), "Lighthouse")[0] == pytest.approx(4040 / 6000, abs=0.005)


@pytest.mark.parametrize(
    "spoil", [lambda v: 255 - v, lambda v: 215 + v * 40 // 255], ids=["negative", "faint"]
)
def test_a_scan_that_is_not_black_on_white(fully_read, spoil):
    assert lines_of(fully_read(scan(picture_of(write(new_page())).point(spoil)))) == list(LINES)


def test_a_blank_scan_has_no_words_and_no_problem(fully_read):
    page = fully_read(scan(Image.effect_noise((600, 800), 6).point(lambda v: v + 110)))
    assert (page.text, page.ocr, page.problem) == ("", False, None)


@pytest.mark.parametrize(
    "sentence",
    [
        "배수하기 전에 급수 밸브를 잠그십시오",
        "Перед сливом закройте впускной клапан",
        "أغلق صمام الدخول قبل تصريف الغلاية",
    ],
)
def test_a_scan_in_a_script_that_ocr_lacks_says_so(fully_read, sentence):
    original = new_page()
    for y in range(40, 240, 25):
        original.insert_htmlbox((40, y, 360, y + 25), sentence)
    assert "could not be recognised" in fully_read(scan(picture_of(original))).problem


@pytest.mark.parametrize("kind", WRONG_MAPS)
def test_a_garbled_layer_is_replaced(fully_read, kind):
    assert lines_of(fully_read(remapped(write(new_page()), WRONG_MAPS[kind]))) == list(LINES)


def test_only_the_garbled_font_is_replaced(fully_read):
    page = remapped(write(new_page()), WRONG_MAPS["shifted"])
    write(page, ["Serial l1I|0O is kept exactly as it is"], y=160, fontname="tiro")
    assert lines_of(fully_read(page)) == [*LINES, "Serial l1I|0O is kept exactly as it is"]


def test_text_that_only_looks_garbled_is_kept(fully_read):
    cipher = ["".join(SHUFFLED.get(c, c) for c in line) for line in LINES]
    page = write(new_page(), cipher)
    assert needs_ocr(page)
    result = fully_read(page)
    assert lines_of(result) == cipher and not result.ocr


@pytest.mark.parametrize(
    "text",
    [
        LEFT,
        "Przed spuszczeniem wody z kotła zamknij zawór wlotowy i wymień gumową uszczelkę zimą",
        "Před vypuštěním kotle uzavřete přívodní ventil a každou druhou zimu vyměňte těsnění",
        "Đóng van cấp nước trước khi xả nồi hơi và thay gioăng cao su sau mỗi hai mùa đông lạnh",
        "Kazanı boşaltmadan önce giriş vanasını kapatın ve lastik contayı iki kışta bir değiştirin",
        "排水する前に必ず給水の元栓を閉めて、二年ごとにゴム製のパッキンを交換してください。笛のような音は配管内の空気が原因です。",
        "for (int i = 0; i < count; i++) { buffer[i] = read_byte(port, &status); } return status;",
        " ".join(f"0x{n * 2654435761 % 2**32:08x}" for n in range(60)),
    ],
)
def test_real_text_is_not_suspected(text):
    assert not looks_garbled(text.split())


@pytest.mark.parametrize("with_real_text", [False, True])
def test_text_drawn_as_outlines(fully_read, with_real_text):
    drawing = pymupdf.open("svg", write(new_page()).get_svg_image(text_as_path=True).encode())
    page = pymupdf.open("pdf", drawing.convert_to_pdf())[0]
    real = ["A heading that is set in real type"] * with_real_text
    assert lines_of(fully_read(write(page, real, y=40))) == [*real, *LINES]


def test_a_picture_on_a_page_of_text_is_read_in_its_place(fully_read):
    page = write(write(new_page(height=400), LINES[:2]), LINES[2:], y=300)
    label = picture_of(write(new_page(240, 100), ["Maximum pressure 6 bar"], y=50))
    page.insert_image((60, 130, 300, 230), stream=encoded(label))
    assert lines_of(fully_read(page)) == [*LINES[:2], "Maximum pressure 6 bar", LINES[2]]


def test_a_scan_with_a_stamp_in_real_text_has_each_word_once(fully_read):
    page = write(scan(picture_of(write(new_page()))), ["Filed as exhibit number 44817"], y=280)
    assert lines_of(fully_read(page)) == [*LINES, "Filed as exhibit number 44817"]


def test_a_partial_ocr_layer_is_completed_without_repeats(fully_read):
    page = write(scan(picture_of(write(new_page()))), LINES[:1], render_mode=3)
    assert lines_of(fully_read(page)) == list(LINES)


def test_a_scan_cut_into_strips(fully_read):
    picture, page = picture_of(write(new_page()), dpi=144), new_page()
    for top in range(0, 300, 10):
        strip = picture.crop((0, 2 * top, 800, 2 * top + 20))
        page.insert_image((0, top, 400, top + 10), stream=encoded(strip))
    write(page, ["Filed as exhibit number 44817"], y=280)
    assert lines_of(fully_read(page))[:3] == list(LINES)


def test_logos_backgrounds_plots_and_scans_already_read_need_no_ocr():
    logo = write(new_page())
    logo.insert_image((340, 10, 390, 40), stream=encoded(Image.new("RGB", (50, 30), "navy")))
    background = write(scan(Image.linear_gradient("L").resize((830, 620))))
    plot = write(new_page())
    for x in range(40, 360):
        plot.draw_circle((x, 200 + x % 50), 2, fill=(0, 0, 1))
    already_read = write(scan(picture_of(write(new_page()))), render_mode=3)
    assert [needs_ocr(page) for page in (logo, background, plot, already_read)] == [False] * 4


def test_odd_code_in_a_font_that_is_sound_on_the_next_page_needs_no_ocr():
    odd = ["vp <- vpStk(vpx, gpz)", "qkw(jzx) bgf$wqj fmt_wdg", "xzv kjh[pqz] dbg(vpw) mwq"]
    page = new_page()
    write(page, odd, fontname="cour")
    assert needs_ocr(page)
    document = page.parent
    write(document.new_page(), fontname="cour")
    assert not needs_ocr(document[0])


@pytest.mark.parametrize("limit", [FULL_RANGE, HALF_RANGE], ids=["8 bits", "float"])
def test_small_figures_keep_every_digit(monkeypatch, limit):
    from core.documents import ocr_networks

    limit = min(limit, weight_limit())
    monkeypatch.setattr(ocr_networks, "weight_limit", lambda: limit)
    monkeypatch.setattr(ocr_networks, "_network", cache(ocr_networks._network.__wrapped__))
    chance = random.Random(0)
    for _ in range(40):
        text = f"Sum {chance.random() * 9000:,.2f} nut {chance.randint(1, 99) * 100}"
        page = write(new_page(120, 14), [text], x=3, y=10.5, fontsize=10)
        line = ocr_networks.read_line(np.asarray(picture_of(page, dpi=120).convert("RGB")))
        assert line.text.replace(" ", "") == text.replace(" ", "")
        assert len(line.places) == len(text.replace(" ", ""))


@pytest.mark.parametrize("task", ["det", "rec"])
def test_the_networks_are_laid_out_as_the_rewriting_expects(task):
    from core.documents import ocr_graph, ocr_networks

    model = onnx.load_from_string(ocr_graph.in_8_bits(ocr_networks.model_file(task)))
    kinds = Counter(node.op_type for node in model.graph.node)
    assert kinds["DynamicQuantizeMatMul"] == 2 * kinds["Gelu"] + (task == "rec") > 20
