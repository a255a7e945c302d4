"""The words that say what a value is.

Each list is separated by commas. A space in an entry also stands for `_`, `-` or nothing, and
accents may be left out, so "first name" covers `first_name` and `firstName`.
"""

from enum import Enum, auto


class Kind(Enum):
    DOCUMENT = auto()
    """Names an identifier by itself: "passport", "MRN"."""
    HOLDER = auto()
    """Names one together with a word for "number": "customer no.", "numéro de client"."""
    PLATE = auto()
    PHONE = auto()
    CALL = auto()
    CARD = auto()
    IBAN = auto()
    PASSWORD = auto()
    TOKEN = auto()
    KEY = auto()
    """Often no secret at all, so the value must look random."""
    PIN = auto()
    SEED_PHRASE = auto()
    PERSON = auto()
    NAME = auto()
    """A person's only in a table that has other personal columns."""
    STREET = auto()
    ADDRESS = auto()
    EMAIL = auto()
    BIRTH_DATE = auto()


SECRET_KINDS = frozenset({Kind.PASSWORD, Kind.TOKEN, Kind.KEY, Kind.PIN, Kind.SEED_PHRASE})

WORDS = {
    Kind.DOCUMENT: """
        passport, ssn, social security, national insurance, national id, national identity, national identification,
        identity card, id card, identity document, identity number, id number, id no, identification number,
        personal number, personal id, personal code, government id, state id, driver license, drivers license,
        driver's license, driver licence, drivers licence, driver's licence, driving licence, driving license, mrn,
        medical record, nhs, medicare, medicaid, tax id, taxpayer id, tax identification, tax reference, tax code,
        fiscal code, itin, bban, bank account, sort code, green card, residence permit, imei, aadhaar, nric,
        emirates id, reisepass, personalausweis, ausweis, führerschein, steuer id, steueridentifikationsnummer,
        idnr, svnr, ahv, kvnr, passnummer, pass nr, passeport, carte d'identité, carte vitale, sécurité sociale,
        permis de conduire, numéro fiscal, titre de séjour, nir, cni, rib, insee, pasaporte, dni, nif, curp, cédula,
        cuil, cuit, seguridad social, nss, nass, nuss, nhc, cipa, historia clínica, tarjeta sanitaria,
        documento de identidad, permiso de conducir, licencia de conducir, carnet de conducir, passaporto,
        codice fiscale, carta d'identità, carta di identità, tessera sanitaria, patente di guida, partita iva,
        passaporte, cpf, cnh, niss, cartão de cidadão, carta de condução, bilhete de identidade, segurança social,
        paspoort, bsn, burgerservicenummer, sofinummer, rijbewijs, rijksregisternummer, identiteitskaart, paszport,
        paszportu, pesel, nip, dowód osobisty, dowodu osobistego, prawo jazdy, prawa jazdy, personnummer,
        fødselsnummer, cpr, henkilötunnus, rodné číslo, cnp, oib, jmbg, egn, amka, kimlik, паспорт, паспорта, снилс,
        инн, 身份证, 护照, マイナンバー, 주민등록번호
    """,
    Kind.HOLDER: """
        account, acct, acc, a/c, customer, cust, client, member, membership, subscriber, patient, employee, emp,
        staff, personnel, payroll, badge, student, matriculation, enrollment, enrolment, policy, insurance, insured,
        health plan, beneficiary, claim, record, chart, case, license, licence, certificate, permit, visa, tax,
        taxpayer, vat, loan, mortgage, pension, loyalty, frequent flyer, voter, citizen, resident, applicant,
        borrower, tenant, driver, national, social, identity, identification, registration, document, hospital,
        admission, encounter, prescription, routing, user, tin, ein, sin, nin, dl, vin, konto, kunden, mitglieds,
        patienten, mitarbeiter, personal, matrikel, versicherungs, versicherten, versicherungsschein, policen,
        vertrags, steuer, akten, fall, renten, depot, mandanten, compte, adhérent, assuré, allocataire, abonné,
        dossier, contrat, police, permis, étudiant, employé, salarié, cuenta, cliente, socio, paciente, empleado,
        afiliado, afiliación, asegurado, póliza, expediente, historia, licencia, colegiado, identificación,
        identidad, documento, contrato, episodio, conto, conto corrente, paziente, dipendente, polizza, patente,
        tessera, pratica, cartella clinica, conta, utente, contribuinte, funcionário, apólice, prontuário,
        beneficiário, identidade, rg, rekening, klant, klanten, lid, patiënt, personeels, polis, studenten,
        verzekerden, konta, rachunku, klienta, pacjenta, pracownika, polisy, dowodu, umowy, albumu, legitymacji,
        ubezpieczenia, kund, kunde, medlems, matricule, matricola, matrícula, счета, счёта, полиса, 账号, 口座
    """,
    Kind.PLATE: """
        license plate, licence plate, number plate, plate number, plate no, registration plate,
        vehicle registration, kennzeichen, immatriculation, targa, placa, kenteken, numer rejestracyjny
    """,
    Kind.PHONE: """
        phone, telephone, tel, mobile, mob, cell, cellphone, fax, telefax, landline, whatsapp, msisdn, ph,
        contact number, contact no, callback, my number, his number, her number, telefon, handy, mobil, rufnummer,
        festnetz, durchwahl, téléphone, tél, portable, teléfono, tfno, tlf, telf, móvil, celular, telefono,
        cellulare, telefone, telemóvel, telefoon, mobiel, gsm, telefonu, komórka, puhelin, телефон, телефона, тел,
        电话, 手机, 電話, 携帯, 전화
    """,
    Kind.CALL: """
        call, called, calling, ring, dial, text me, reach, reached, reachable, contact, contacted, sms, anrufen,
        erreichbar, erreichen, ruf, rufen, appeler, appelez, appelle, rappeler, joindre, joignable, llamar, llame,
        llámame, llama, chiamare, chiama, chiamami, ligar, ligue, bel, bellen, bereikbaar, zadzwoń, dzwonić
    """,
    Kind.CARD: """
        card, credit card, debit card, cc, ccn, pan, mastercard, amex, maestro, kreditkarte, kreditkarten, karten,
        carte, carte bancaire, tarjeta, carta, cartão, kaart, karty, карта, карты, 卡号
    """,
    Kind.IBAN: "iban",
    Kind.PASSWORD: """
        password, passwd, passphrase, pass phrase, pwd, pw, pass, psk, passwords, requirepass, passcode, passwort,
        kennwort, mot de passe, mdp, contraseña, clave, senha, palavra passe, wachtwoord, hasło, lösenord,
        adgangskode, passord, salasana, heslo, şifre, parola, пароль, 密码, パスワード, 비밀번호, security answer,
        db pass, dbpwd, dbpw, mysqlpwd, mysqlpass, smtppass, adminpass, rootpass, rootpw, bindpw, storepass, keypass
    """,
    Kind.TOKEN: """
        secret, token, api key, access key, secret key, secret key base, private key, signing key, encryption key,
        master key, account key, auth key, app key, client key, license key, licence key, product key,
        subscription key, shared key, session key, key data, credential, creds, secrets, api keys, credentials,
        bearer, session id, sessid, jsessionid, phpsessid, api schlüssel, clé api, clé d'api, clave api, chave api,
        chiave api, klucz api
    """,
    Kind.KEY: "key, auth, sig, signature, salt, pepper, pat, session, authorization",
    Kind.PIN: """
        pin, cvv, cvv2, cvc, cvc2, security code, verification code, verification value, access code,
        confirmation code, one time code, one time password, otp, totp, 2fa, mfa code, auth code,
        authentication code, recovery code, backup code, door code, gate code, alarm code, puk, geheimzahl,
        sicherheitscode, prüfziffer, bestätigungscode, zugangscode, code secret, code confidentiel,
        code de sécurité, code de vérification, cryptogramme, código de seguridad, código de verificación,
        codice di sicurezza, codice di verifica, código de segurança, código de verificação, beveiligingscode,
        verificatiecode, kod weryfikacyjny, пин, 验证码
    """,
    Kind.SEED_PHRASE: "seed phrase, recovery phrase, secret phrase, mnemonic, seed words",
    Kind.PERSON: """
        first name, last name, given name, family name, middle name, maiden name, full name, surname, forename,
        fname, lname, customer name, patient name, employee name, student name, contact name, holder name,
        card holder, account holder, vorname, nachname, familienname, geburtsname, kontoinhaber, prénom,
        nom de famille, nom complet, apellido, apellidos, nombre completo, cognome, nome completo, sobrenome,
        apelido, voornaam, achternaam, imię, nazwisko, förnamn, efternamn, fornavn, efternavn, фамилия, 姓名, 氏名
    """,
    Kind.NAME: "name, nom, nombre, nome, naam, namn, navn, имя",
    Kind.STREET: """
        street, street address, address line, home address, billing address, shipping address, mailing address,
        postal address, delivery address, straße, strasse, anschrift, domicilio, calle, morada, straat, ulica
    """,
    Kind.ADDRESS: "address, addr, adresse, dirección, indirizzo, endereço, adres, адрес",
    Kind.EMAIL: "email, e mail, courriel, correo",
    Kind.BIRTH_DATE: """
        dob, date of birth, birth date, birthday, geburtsdatum, date de naissance, fecha de nacimiento,
        data di nascita, data de nascimento, geboortedatum, data urodzenia
    """,
}

NUMBER_AFTER = (
    "numbers?|nummer|num|nbr|nr|no|n[°º]|ids?|identifier|identification|code|ref|reference|zeichen|kennung"
    "|n[uú]mero|numéro|号码|号|番号|번호"
)
NUMBER_BEFORE = "n[uú]mero|numéro|numer|n[uú]m|nro|nr|n\\.?[°ºo]|c[oó]digo|codice|code|identifiant|id|номер"

# Words that may stand between a label and its value in a sentence.
LINKS = (
    "is|was|are|reads|being|as|to|of|at|on|now|ist|lautet|war|unter|est|au|le|es|era|al|el|[èé]|il|o|op"
    "|jest|pod|är|er|это|是|为|は"
)
