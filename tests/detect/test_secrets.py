import itertools
import json
import string

import pytest

from tests.detect.marked import check, jumble, key_block

WORDS = "Otter" + "-Vale-" + "2209"
HEX = jumble(32, "0123456789abcdef")
JWT = ".".join(["eyJ" + jumble(30), "eyJ" + jumble(80), jumble(43)])


@pytest.mark.parametrize(
    "secret",
    [
        "sk-" + "proj-" + jumble(90),
        "sk-" + "ant-api03-" + jumble(93),
        "sk_" + "live_" + jumble(24),
        "AKIA" + jumble(16, string.ascii_uppercase + "234567"),
        "ghp_" + jumble(36),
        "github_" + "pat_" + jumble(22) + "_" + jumble(59),
        "glpat-" + jumble(20),
        "xoxb-" + "2209-4471-" + jumble(24),
        "AIza" + jumble(35),
        "hf_" + jumble(34, string.ascii_letters),
        "SG." + jumble(22) + "." + jumble(43),
        "447120553:" + "AA" + jumble(33),
        "$2b$" + "12$" + jumble(53),
        JWT,
        key_block(),
        key_block(kind="", newline="\r\n"),
        key_block(kind="OPENSSH ", newline="\n    "),
        key_block(newline='\\n" +\n  "'),
        key_block().rpartition("\n")[0],
    ],
    ids=itertools.count(),
)
def test_known_formats_need_no_label(secret):
    check(f"I used ⟦{secret}⟧\nand it failed.", "SECRET")


def test_key_block_in_json():
    check(json.dumps({"pem": f"⟦{key_block()}⟧\n"}, ensure_ascii=False), "SECRET")


@pytest.mark.parametrize(
    "marked",
    [
        "export SHOP_DB_PASSWORD=⟦{words}⟧\nPORT=80",
        "SMTP_PASS=⟦lanternfish⟧\nPGPASSWORD=⟦a.b9#x!⟧",
        "APP_SECRET='⟦{hex}⟧' # rotate",
        "ENCRYPTION_KEY=⟦{hex}==⟧",
        "db:\n  password: ⟦lanternfish⟧\n  user: shop",
        '"clientSecret": "⟦{words}⟧", "apiKey": "⟦{hex}⟧"',
        'password = "⟦quiet green lantern fish⟧"',
        'let password: String = "⟦{words}⟧";',
        'os.environ["MAPS_API_KEY"] = "⟦{hex}⟧"',
        "define('DB_PASSWORD', '⟦{words}⟧');",
        'source.setPassword("⟦{words}⟧");',
        "- name: REDIS_PASSWORD\n  value: ⟦lanternfish⟧",
        '<add key="ApiKey" value="⟦{hex}⟧"/><password>⟦lanternfish⟧</password>',
        "Server=db;User Id=sa;Password=⟦{words}⟧;Encrypt=true",
        "postgres://shop:⟦p/a@ss{words}⟧@db.example.org:5432/shop",
        "redis://:⟦ab%40c%2Fd%20{words}⟧@cache",
        "root:⟦{words}⟧@tcp(db:3306)/shop",
        "GET /v1?access_token=⟦{hex}⟧&page=2",
        "/login?password=⟦two%20words9⟧&next=1",
        r'{{"password": "⟦ot\"ter\\ {words}⟧", "note": "a\"b"}}',
        r'secret = "⟦{words}\n{words}⟧"',
        "Authorization: Bearer ⟦{hex}⟧",
        "-H 'Authorization: Basic ⟦c2hvcDpvdHRlcg==⟧' -H 'X-Api-Key: ⟦{hex}⟧'",
        "Cookie: theme=dark; sid=⟦{words}⟧; lang=en",
        "mysql -u shop -p⟦{words}⟧ orders",
        "sshpass -p '⟦{words}⟧' ssh -p 2222 box",
        "curl -s -u shop:⟦{words}⟧ localhost",
        "tool --password ⟦lanternfish⟧ --token=⟦{hex}⟧ --verbose",
        "CREATE USER shop WITH PASSWORD '⟦lanternfish⟧';",
        "DB_PASSWORD_STAGING=⟦{words}⟧\npasswordAgain: '⟦{words}⟧'",
        "[client]\npassword = ⟦lanternfish⟧\nport = 3306",
        "password: ⟦quiet green lantern fish⟧\nuser: shop",
        "password: ⟦q(Zt(4v^8⟧",
        "echo ⟦{words}⟧ | sudo -S reboot; htpasswd -b users tove ⟦{words}⟧",
        "Server=db;Uid=shop;Pwd=⟦green otter 4⟧;Pooling=true",
        "password: ⟦Otters.Swim.Fast⟧",
        "MAIL_PASSWORD=⟦kvrt ombe ltas nuqe⟧",
        "HOST=db\nDB_PASSWORD=⟦two green otters⟧ # staging\nPORT=80",
        "PGPASSWORD=⟦lanternfish⟧ psql shop",
        "db:\n  password: ⟦Green Otter 41!⟧\n  user: shop",
        "password: ⟦morning lantern otter moss⟧",
        "password: ⟦tove.lantern7⟧",
        "password: '⟦otter''s-Vale-2⟧'",
        'SHOP_PASSWORD=⟦ot"ter`22⟧',
        "A=1\nSHOP_PASSWORD=⟦ot\\ter\\n{words}⟧\nB=2",
        r"SHOP_PASSWORD=⟦{words}⟧\nPORT=80",
        r"DB_PASSWORD=⟦Kq7\w9Lm2x⟧ SMTP_PASS=⟦Zp\n4Tt$x⟧",
        r"DB_PASSWORD=⟦Fz48'Lq67\nCz36⟧",
        r"password: ⟦ab\tQ9z⟧",
        r"my password is ⟦Hx7\nq22⟧ and it fails",
        r"mysql -u shop -p⟦Hx7\rq22⟧ orders; redis://:⟦a\nb9Q⟧@cache",
        r"password = '⟦it\'s\\ mine 4⟧'",
        r'{{"log": "my password is ⟦{words}⟧\nThanks, all"}}',
        r'{{"file": "A=1\nDB_PASSWORD=⟦Zp\\n4Tt⟧\nhello"}}',
        r'"{{\"password\": \"⟦Lm4v\\\"Q9xT⟧\", \"port\": \"5432\"}}"',
        "/r?to=%2Flogin%3Fpassword%3D⟦{words}⟧%26next%3D1",
        "Cookie: session_id=⟦0b9d2c1e-0417-4412-8123-041255501234⟧",
        "RABBITMQ_DEFAULT_PASS: ⟦rabbitmq⟧\nPOSTGRES_PASSWORD=⟦postgres⟧",
        "DBPASS=⟦{words}⟧\nrootpw ⟦{words}⟧\nID_SALT=⟦7c1e40b9d2a6⟧\nCI_PAT=⟦{hex}⟧",
        'api_keys = ["⟦{hex}⟧", "⟦{hex}⟧"]\ntokens:\n  - ⟦{hex}⟧\n  - unused',
        "mysql://shop:⟦ot@ter/2#9⟧@db/shop postgres://shop:⟦22#otter⟧@db/shop?app=a@b",
        "git clone https://⟦{hex}⟧@code.example.org/shop.git",
        "jdbc:oracle:thin:shop/⟦{words}⟧@db:1521/x and sqlplus shop/⟦{words}⟧@prod",
        "unzip -P ⟦{words}⟧ a.zip; keytool -list -storepass ⟦{words}⟧",
        "smbclient //nas/docs -U tove%⟦{words}⟧ && net user tove ⟦{words}⟧ /add",
        "echo ⟦{words}⟧ | podman login -u shop --password-stdin",
        "curl -b 'theme=dark; sid=⟦{words}⟧' localhost",
        'DriverManager.getConnection(url, "shop", "⟦{words}⟧");',
        'variable "admin_password" {{\n  type = string\n  default = "⟦{words}⟧"\n}}',
        "my password is ⟦lanternfish⟧ and it fails",
        "The password to open the shared folder is ⟦{words}⟧.",
        "log in with password ⟦k(7vv2p(Qz⟧ please",
        "**Password:** ⟦{words}⟧",
        "Das Passwort lautet ⟦{words}⟧, mot de passe : ⟦{words}⟧",
        "我的密码是⟦{words}⟧请保密",
        "PIN ⟦4471⟧, CVV: ⟦209⟧, and the verification code is ⟦447 120⟧.",
        "seed phrase: ⟦otter vale lantern fish quiet green moss river stone cloud maple drum⟧",
    ],
)
def test_hides_only_the_value(marked):
    check(marked.format(words=WORDS, hex=HEX), "SECRET")


@pytest.mark.parametrize(
    "text",
    [
        'password = os.getenv("SHOP_PASSWORD")\ntoken = settings.API_TOKEN\nsecret = load(path2)',
        "connect(user=user, password=password, token=self.token2)",
        "def login(password: str, token: Optional[str] = None, pin: &u32): ...",
        "const apiKey = process.env.API_KEY; password: string;",
        "password = new_value2\nif password == confirm: pass",
        "DB_PASSWORD=${DB_PASSWORD}\nAPI_KEY=$API_KEY\nTOKEN=$(cat /run/token)\nSECRET=\nPORT=8080",
        "password: {{ vault_password }}\ntoken: ${{ secrets.DEPLOY }}\nsecret: <your-secret>",
        "API_KEY=your-api-key-here\nPASSWORD=********\nOPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        'labels = {"password": "Enter your password", "token": "identifier", "key": "created_at"}',
        'fields = ["password", "email2"]; max_tokens = 4096; eos_token = "<|end|>"',
        "The password is incorrect. A password is required. Reset the password to continue.",
        "Hash the password with sha256 or argon2id; the password must have 12 characters.",
        'TOKEN_URL=login2.example.org\npassword_min_length = 12345678\n"auth-token": "^4.2.1"',
        "answer = input()\npassword = answer",
        "PWD=/srv/shop\nLED_PIN = 13\npin 101 is ground\npass: 120",
        "postgres://shop:${PASSWORD}@db/shop http://localhost:8080/a@b",
        "Authorization: Bearer $TOKEN, Authorization: Bearer <token>, Authorization: Basic authentication",
        "mysql -u shop -p orders; ssh -p 2222 box; use the --password option to log in",
        "password: Password for user 2\npassword: at least 8\npassword: VARCHAR 255\npassword: form.password2",
        'tokens = ["open_bracket", "identifier2"]\nsecrets:\n  - db_password',
        "redis://localhost:6379/0@primary; zip -r site.zip public; git checkout -b 'fix=later'",
        "SSH_KEY=C:\\keys\\deploy\nTLS_PRIVATE_KEY=certs\\shop.pem",
        "password = Settings.Default.Password\npassword = row.col2",
        "pip install sk-learn-extra-long-package-name",
        'if pem.startswith("-----BEGIN ' + 'PRIVATE KEY-----"):\n    strip("-----END ' + 'PRIVATE KEY-----")',
    ],
)
def test_leaves_what_only_refers_to_a_secret(text):
    check(text)
