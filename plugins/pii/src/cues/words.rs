//! The cue words, in lower case. A final `*` stands for any ending.

use super::Topic;

pub(super) const BY_TOPIC: [(Topic, &str); 12] = [
    (
        Topic::Phone,
        "phone phones phoneno phonenum* telephon* tel tele tlf tfno ph mob mobile mobileno
        mobilenum* cell cellphone* cellular landline fax faxnum* telefax facsimile hotline helpline
        whatsapp viber sms msisdn pager voicemail callback homephone workphone mobilephone
        telefon* telefoon* teléfono* téléphon* tél telemóvel telepon fone fon handy handynummer
        rufnummer festnetz mobil mobilnummer mobiel* móvil movil celular cellulare portable gsm
        puhelin* sími komórk* thoại sđt телефон* тел моб мобильн* факс τηλ* هاتف الهاتف جوال الجوال
        تلفن موبایل טלפון נייד फोन फ़ोन मोबाइल ফোন মোবাইল
        电话 電話 手机 手機 传真 傳真 携帯 致电 전화 휴대폰 핸드폰 연락처 โทร",
    ),
    (
        Topic::Calling,
        "call calls called calling phoned dial dialed dialled dialing ring text texted texting
        message messages reach reached reachable contact contacts contacted answering
        anruf* rufen ruf erreich* kontakt* appel* joindre joignable contacte* llam* contacto contato
        ligue ligar chiam* contatt* bel bellen bereikbaar zadzwoń звон* позвон* 联系 拨打 連絡",
    ),
    (
        Topic::Card,
        "card cards cardnum* cardno creditcard* credit debit cc ccn pan visa mastercard amex maestro
        discover diners jcb unionpay karte kartennummer kreditkarte* carte tarjeta cartão cartao
        carta kaart kaartnummer karta karty kort карта карты карту 卡号 信用卡 银行卡 カード 카드",
    ),
    (Topic::Ssn, "ssn ssns ss social itin taxpayer sozialversicherung*"),
    (Topic::Iban, "iban"),
    (
        Topic::Ip,
        "ip ips ipv ipaddr* addr address addresses inet host hosts hostname server servers dns
        nameserver gateway router proxy ping ssh subnet netmask client peer remote src dst connect*
        adresse dirección",
    ),
    (
        Topic::Version,
        "version* versión versão versione ver v release build firmware rev revision section clause
        chapter oid 版本 バージョン",
    ),
    (Topic::Device, "imei iccid"),
    (
        Topic::Reference,
        "order invoice tracking serial sku part model item product ticket ref reference isbn issn
        doi ean upc barcode pallet shipment transaction confirmation booking batch lot patent po
        bestellnummer rechnung* commande facture pedido factura 订单",
    ),
    (
        Topic::Other,
        "id ids uid pid identifier account acct konto* compte cuenta routing policy license licence
        passport tax vat ein npi nhs mrn record member employee case claim pin zip zipcode postcode
        aadhaar sin cpf nino",),
(Topic::Quantity, "code timestamp time epoch date amount total balance price cost revenue sales count size
        length offset seed value",),
    (
        Topic::Filler,
        "number numbers no nr num nummer numéro numero número nº n номер is was are of s ist est es
        é security 番号 번호",
    ),
];

/// "My number" is a phone number.
pub(super) const OWNERS: &str = "my your his her our their this new home work office direct free \
    meine mijn mon mi mio meu мой";

pub(super) const NUMBER_WORDS: [&str; 6] =
    ["number", "nummer", "numero", "numéro", "número", "номер"];

/// Labels that follow a phone number in a signature.
pub(super) const PLACES: &str = "home work office direct desk";
