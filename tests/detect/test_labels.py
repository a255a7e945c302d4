"""Labels, column names and digits in the world's languages. The sentences are model-written."""

import unicodedata
from collections import defaultdict

import pytest

from nymgate.core.detect.patterns.vocabulary import WORDS, spellings
from nymgate.core.detect.view import normalise
from tests.detect.marked import check, check_with_names

# A phone, an account and a password in a sentence; the headings for a name, a phone and a date of birth; a name
LANGUAGES = {
    "Amharic": ("ስልክ ቁጥሬ {} ነው", "የሂሳብ ቁጥር {}", "የይለፍ ቃል {}", "ስም,ስልክ,የትውልድ ቀን", "አበበ ከበደ"),
    "Arabic": (
        "ورقم هاتفي هو {}",
        "رقم الحساب {}",
        "كلمة المرور هي {}",
        "الاسم,رقم الجوال,تاريخ الميلاد",
        "سلمى حداد",
    ),
    "Bengali": ("আমার ফোন নম্বর {}", "হিসাব নম্বর {}", "পাসওয়ার্ড হল {}", "নাম,মোবাইল,জন্ম তারিখ", "রিনা দাস"),
    "Cantonese": ("我嘅電話係{}", "戶口號碼{}", "密碼係{}", "姓名,聯絡方式,出生日期", "陳嘉欣"),
    "Chinese": ("我的手机号码是{}。", "客户编号：{}", "密码是{}", "姓名,电话,生日", "周晓梅"),
    "English": ("my phone is {}", "account no. {}", "password is {}", "Name,Phone,DOB", "Ann Field"),
    "French": (
        "tél. {}",
        "numéro de compte {}",
        "mot de passe : {}",
        "Nom,Portable,Date de naissance",
        "Léa Roux",
    ),
    "German": ("Telefon {}", "Kontonummer {}", "Passwort ist {}", "Name,Handy,Geburtsdatum", "Ute Tolk"),
    "Greek": (
        "το κινητό μου είναι {}",
        "αριθμός πελάτη {}",
        "κωδικός πρόσβασης: {}",
        "Όνομα,Τηλέφωνο,Ημ. γέννησης",
        "Νίκος Ράπτης",
    ),
    "Gujarati": ("મોબાઇલ નંબર {} છે", "ખાતા નંબર {}", "પાસવર્ડ {} છે", "નામ,ફોન,જન્મ તારીખ", "રીના શાહ"),
    "Hausa": (
        "lambar wayata ita ce {}",
        "lambar asusu {}",
        "kalmar sirri: {}",
        "Suna,Lambar waya,Ranar haihuwa",
        "Musa Bello",
    ),
    "Hebrew": ("הטלפון שלי הוא {}", "מספר חשבון {}", "הסיסמה שלי היא {}", "שם,טלפון,תאריך לידה", "נועה לוי"),
    "Hindi": ("मेरा फ़ोन नंबर {} है", "खाता संख्या {}", "मेरा पासवर्ड {} है", "नाम,मोबाइल,जन्म तिथि", "रीना शर्मा"),
    "Indonesian": (
        "nomor HP saya {}",
        "nomor rekening saya {}",
        "kata sandi saya adalah {}",
        "Nama,Telepon,Tgl Lahir",
        "Sari Dewi",
    ),
    "Italian": (
        "cellulare {}",
        "polizza n. {}",
        "la password è {}",
        "Nome,Telefono,Data di nascita",
        "Ada Neri",
    ),
    "Japanese": (
        "電話番号は{}です",
        "会員番号は{}です",
        "パスワードは{}です",
        "氏名,携帯,生年月日",
        "佐藤 花子",
    ),
    "Kannada": ("ಫೋನ್ ಸಂಖ್ಯೆ {}", "ಖಾತೆ ಸಂಖ್ಯೆ {}", "ಪಾಸ್‌ವರ್ಡ್ {}", "ಹೆಸರು,ಮೊಬೈಲ್,ಜನ್ಮ ದಿನಾಂಕ", "ರವಿ ಗೌಡ"),
    "Korean": (
        "연락처는 {}입니다",
        "계좌번호는 {}입니다",
        "비밀번호는 {}입니다",
        "이름,휴대폰,생년월일",
        "박지우",
    ),
    "Marathi": ("मोबाईल क्रमांक {} आहे", "खाते क्रमांक {}", "पासवर्ड {} आहे", "नाव,दूरध्वनी,जन्मतारीख", "मीरा पाटील"),
    "Persian": (
        "شماره تلفن من {} است",
        "شماره حساب {}",
        "رمز عبور من {} است",
        "نام,موبایل,تاریخ تولد",
        "سارا کریمی",
    ),
    "Portuguese": (
        "telefone {}",
        "número da conta {}",
        "a senha é {}",
        "Nome,Celular,Nascimento",
        "Rui Lobo",
    ),
    "Punjabi": ("ਫ਼ੋਨ ਨੰਬਰ {} ਹੈ", "ਖਾਤਾ ਨੰਬਰ {}", "ਪਾਸਵਰਡ {} ਹੈ", "ਨਾਮ,ਮੋਬਾਈਲ,ਜਨਮ ਮਿਤੀ", "ਹਰਜੀਤ ਕੌਰ"),
    "Russian": (
        "мой телефон — {}",
        "номер договора {}",
        "пароль — {}",
        "ФИО,Телефон,Дата рождения",
        "Орлова Вера",
    ),
    "Spanish": (
        "mi móvil es {}",
        "número de cuenta {}",
        "la contraseña es {}",
        "Nombre,Teléfono,F. nac.",
        "Ana Gil",
    ),
    "Swahili": (
        "simu yangu ni {}",
        "namba ya akaunti ni {}",
        "nenosiri langu ni {}",
        "Jina,Simu,Tarehe ya kuzaliwa",
        "Juma Ali",
    ),
    "Tagalog": (
        "ang numero ko ay {}",
        "numero ng account {}",
        "ang password ko ay {}",
        "Pangalan,Telepono,Kaarawan",
        "Luz Reyes",
    ),
    "Tamil": ("தொலைபேசி எண் {}", "கணக்கு எண் {}", "கடவுச்சொல் {}", "பெயர்,கைபேசி,பிறந்த தேதி", "கவிதா ராஜா"),
    "Telugu": ("నా ఫోన్ నంబర్ {}", "ఖాతా సంఖ్య {}", "పాస్‌వర్డ్ {}", "పేరు,మొబైల్,పుట్టిన తేదీ", "రవి రెడ్డి"),
    "Thai": ("เบอร์โทรของฉันคือ {}", "เลขที่บัญชี {}", "รหัสผ่านคือ {}", "ชื่อ,โทรศัพท์,วันเกิด", "สมศรี ใจดี"),
    "Turkish": (
        "telefon numaram {}",
        "müşteri numaram {}",
        "şifrem {}",
        "ADI,Telefon,Doğum Tarihi",
        "Işık Demir",
    ),
    "Urdu": (
        "میرا فون نمبر {} ہے",
        "اکاؤنٹ نمبر {}",
        "پاس ورڈ {} ہے",
        "نام,موبائل,تاریخ پیدائش",
        "عائشہ خان",
    ),
    "Vietnamese": (
        "số điện thoại của tôi là {}",
        "số tài khoản {}",
        "mật khẩu là {}",
        "Họ tên,SĐT,Ngày sinh",
        "Lê Thị Hoa",
    ),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_labels_and_columns(language):
    phone, account, password, header, name = LANGUAGES[language]
    check(phone.format("⟦98204571⟧"), "PHONE_NUMBER")
    check(account.format("⟦44712055⟧"), "ID_NUMBER")
    check(password.format("⟦Otter-2209⟧"), "SECRET")
    check_with_names(f"{header},x\n⟦{name}⟧,⟦98204571⟧,⟦22.07.1974⟧,44712055")


@pytest.mark.parametrize(
    "script",
    "ARABIC-INDIC DEVANAGARI BENGALI GURMUKHI GUJARATI TAMIL TELUGU KANNADA MALAYALAM THAI KHMER".split(),  # noqa: SIM905
)
def test_native_digits(script):
    zero = ord(unicodedata.lookup(f"{script} DIGIT ZERO"))
    number = "".join(chr(zero + int(digit)) for digit in "4012888888881881")
    assert normalise(number).text == "4012888888881881"
    check(f"⟦{number}⟧", "CREDIT_CARD")


def test_no_word_has_two_meanings():
    kinds = defaultdict(set)
    for kind, words in WORDS.items():
        for spelling in set().union(*map(spellings, words)):
            kinds[spelling].add(kind)
    assert {spelling: found for spelling, found in kinds.items() if len(found) > 1} == {}


@pytest.mark.parametrize(
    "text", ["नामांकन: 44712055", "फोनोग्राम 98204571", "الحسابات 44712055", "hoteles 98204571"]
)
def test_a_label_inside_a_word_is_none(text):
    check_with_names(text)


@pytest.mark.parametrize(
    "marked",
    [
        "on file: ⟦784-1990-7654321-2⟧ and ⟦900722-10-5521⟧",
        "holder ⟦K447120(A)⟧, ⟦35202-4471205-3⟧",
        "请核对⟦11010519491231002X⟧，不是110105194912310021",
        "病历号⟦M447120553⟧",
        "Iqama ⟦2344712055⟧",
        "车牌号是⟦沪B4471K⟧，госномер ⟦А447ВС77⟧",
    ],
)
def test_ids_of_more_countries(marked):
    check(marked)


@pytest.mark.parametrize(
    "marked",
    [
        "请寄到朝阳区⟦建国路88号3号楼2单元501室⟧，坐地铁2号线",
        "港区⟦芝浦3丁目4番1号⟧まで、3番線です",
        "부산시 해운대구 ⟦센텀로 45, 101동 702호⟧입니다. 서울시 밖으로 3명",
        "ส่งที่ ⟦99/4 หมู่ 3 ถนนพหลโยธิน⟧ ครับ",
        "أسكن في ⟦شارع النيل، عمارة الصفا، شقة 12⟧ قرب شارع الهرم",
        "живу на ⟦ул. Садовая, д. 14, кв. 52⟧, рядом улица Мира",
        "adres ⟦Fener Mah. Lale Sok. No: 7 Daire 3⟧",
        "kirim ke ⟦Jl. Melati Raya No. 12 RT 03/RW 05⟧ lewat Jalan Sudirman",
    ],
)
def test_addresses_whose_parts_have_fixed_words(marked):
    check_with_names(marked)
