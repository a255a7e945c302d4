"""The tagger in the most used languages. None of these sentences is in its training data."""

# ruff: noqa: E501

import re

import pytest

from nymgate.core.detect.span import DEFAULT_THRESHOLD
from nymgate.core.detect.tagger.network import Tagger

# What is in square brackets must be hidden whole, and what is in braces must stay.
LETTERS = {
    "ar": "{وصلت} رسالة من [ليلى عبد الكريم الخطيب]. {عنوانها} [شارع الاستقلال، عمارة 17، الطابق الرابع]، ورقم حسابها [50931877].",
    "bn": "{গতকাল} [ফারহানা চৌধুরীর] {চিঠি} এসেছে। তাঁর ঠিকানা [বাড়ি 27, রোড 9, বনানী], পলিসি নম্বর [50931877]।",
    "de": "{Gestern} schrieb uns [Wiebke Brandstätter]. Sie {wohnt} in der [Uhlandstraße 17, 4. Stock], Kundennummer [50931877].",
    "el": "{Χθες} μας έγραψε η [Δέσποινα Καραγιάννη]. {Μένει} στην [Σόλωνος 17, 4ος όροφος], ΑΦΜ [509318771].",
    "en": "{Yesterday} [Imogen Okereke] wrote.\n[Flat 4, Harcourt House]\n[17 Tenter Lane]\n[Leeds LS1 4AB]\n{Policy} no. [50931877]",
    "es": "{Ayer} nos escribió [Ainhoa Belmonte]. {Vive} en [Calle del Pez 17, 4º B] y su número de cliente es [50931877].",
    "fa": "{دیروز} [نسرین کاظمی] {نامه} نوشت. نشانی او [خیابان شریعتی، کوچه نسترن، پلاک 17، واحد 4] و کد ملی او [0509318771] است.",
    "fr": "{Hier}, [Maëlys Delcourt] nous a écrit. Elle {habite} au [17 rue des Tanneurs, 4e étage], numéro client [50931877].",
    "he": "{אתמול} שלחנו {מכתב} [לנועה אברמוביץ]. הכתובת שלה [רחוב ביאליק 17, דירה 4], תעודת זהות [509318771].",
    "hi": "{कल} [सुनीता अग्रवाल] का {पत्र} आया। उनका पता [फ्लैट 17, शांति अपार्टमेंट, तिलक मार्ग] है और खाता संख्या [50931877] है।",
    "id": "{Kemarin} [Ratna Kusumawati] mengirim {surat}. Alamatnya [Jl. Kenanga No. 17, RT 04/RW 02], nomor polis [50931877].",
    "it": "{Ieri} ci ha scritto [Ornella Bevilacqua]. {Abita} in [Via dei Serpenti 17, interno 4], codice cliente [50931877].",
    "ja": "{昨日}、[長谷川美咲]さんから{手紙}が届きました。住所は[東京都中野区弥生町2-17-4 メゾン桜403号室]、会員番号は[50931877]です。",
    "ko": "{어제} [박서윤]에게서 {편지가} 왔습니다. 주소는 [서울시 마포구 월드컵로 17, 403호]이고 고객번호는 [50931877]입니다.",
    "mr": "{काल} [स्नेहा देशपांडे] यांचे {पत्र} आले. त्यांचा पत्ता [17, टिळक रोड, पुणे] आहे आणि खाते क्रमांक [50931877] आहे.",
    "nl": "{Gisteren} schreef [Marijke van Dongen] ons. Ze {woont} op [Looiersgracht 17, 4e etage], klantnummer [50931877].",
    "pl": "{Wczoraj} dostaliśmy {list} od [Grażyny Kołodziejskiej]. Mieszka przy [ul. Garbarskiej 17 m. 4], numer klienta [50931877].",
    "pt": "{Ontem} [Iolanda Figueiredo] nos escreveu. Ela {mora} na [Rua dos Curtidores, 17, apto 403], número de cliente [50931877].",
    "ru": "{Вчера} пришло {письмо} от [Ксении Бондаренко]. Она живёт по адресу [ул. Кожевенная, д. 17, кв. 4], номер полиса [50931877].",
    "sw": "Jana {tulipokea} {barua} kutoka kwa [Rehema Mwakasege]. Anaishi [Mtaa wa Lumumba, nyumba namba 17], nambari ya akaunti [50931877].",
    "ta": "{நேற்று} [கவிதா சுப்ரமணியனிடம்] {பேசினேன்}. அவர் முகவரி [17, பாரதி தெரு, சென்னை], கணக்கு எண் [50931877].",
    "te": "{నిన్న} [లక్ష్మి రెడ్డితో] {మాట్లాడాను}. ఆమె చిరునామా [ఫ్లాట్ 17, నెహ్రూ నగర్, గుంటూరు], ఖాతా సంఖ్య [50931877].",
    "th": "{เมื่อวาน}คุณ[สุภาพร วงศ์สวัสดิ์] ส่ง{จดหมาย}มา ที่อยู่ [17/4 ซอยอารีย์ 2 ถนนพหลโยธิน] เลขที่บัญชี [5093187712]",
    "tr": "{Dün} [Nilüfer Karabulut]'tan {mektup} geldi. Adresi [Moda Cad. No: 17 Daire 4], müşteri numarası [50931877].",
    "uk": "{Учора} надійшов {лист} від [Оксани Гнатюк]. Вона мешкає за адресою [вул. Кожум'яцька, 17, кв. 4], номер рахунку [50931877].",
    "ur": "{کل} [عائشہ صدیقی] کا {خط} آیا۔ ان کا پتہ [مکان نمبر 17، گلی نمبر 4، اقبال ٹاؤن] ہے اور اکاؤنٹ نمبر [50931877] ہے۔",
    "vi": "{Hôm qua} chị [Đặng Thị Mỹ Linh] gửi {thư}. Địa chỉ là [số 17 phố Hàng Da, tầng 4], mã khách hàng [50931877].",
    "zh": "{昨天}收到了[沈雅琴]的{来信}。她住在[杭州市上城区皮市巷17号4单元403室]，客户编号是[50931877]。",
}  # fmt: skip
PHONES = [
    "اتصل بي على [050 318 7742] مساء",
    "শুধু [01719 318774] নম্বরে ফোন করবেন",
    "मुझे [98319 87742] पर फ़ोन कर लेना",
    "夜は[090-3187-7421]に電話してね",
    "저녁에는 [010-3187-7421]로 연락 주세요",
    "вечером звони на [8 916 318-77-42]",
    "ตอนเย็นโทร [081 318 7742] นะ",
    "晚上打[13931877421]找我",
]
# The tagger has seen no labelled text in these.
UNTAUGHT = [
    "Gobe za mu je kasuwa domin sayen shinkafa da wake.",
    "Waxaan rabaa inaan ogaado goorta uu dukaanku furmo.",
    "Bihar goizean bilera izango dugu aurrekontuari buruz.",
    "Ертең таңертең бюджет туралы жиналыс болады.",
    "ხვალ დილით ბიუჯეტის შესახებ შეხვედრა გვექნება.",
]


@pytest.fixture(scope="module")
def tagger():
    return Tagger()


def hidden_places(tagger, text):
    [spans] = tagger.scan([text])
    found = (
        s for s in spans if s.score >= DEFAULT_THRESHOLD and s.entity_type not in ("LOCATION", "ORGANIZATION")
    )
    return {place for span in found for place in range(span.start, span.end)}


@pytest.mark.parametrize("marked", [*LETTERS.values(), *PHONES], ids=[*LETTERS, *range(len(PHONES))])
def test_names_addresses_and_numbers_are_hidden_whole(tagger, marked):
    text, within, wanted = "", "", []
    for character in marked:
        if character in "[]{}":
            within = character
        else:
            text += character
            wanted.append(within)
    hidden = hidden_places(tagger, text)
    leaked = [
        c for place, c in enumerate(text) if wanted[place] == "[" and c.isalnum() and place not in hidden
    ]
    lost = [c for place, c in enumerate(text) if wanted[place] == "{" and place in hidden]
    assert ("".join(leaked), "".join(lost)) == ("", "")


def test_unknown_languages_are_hardly_ever_taken_for_names(tagger):
    hidden = [(text, hidden_places(tagger, text)) for text in UNTAUGHT]
    words = [word.start() in places for text, places in hidden for word in re.finditer(r"\S+", text)]
    assert sum(words) <= 0.03 * len(words)
