//! PDFs, Office files, mail and pictures.

use std::io::{Cursor, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use baluster::PluginFault;
use baluster::hooks::{CallInfo, Extraction, Extractor, File, FileContents};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::attachments::attach;
use crate::support::*;

/// Some files are large, and the machine may be busy.
fn setup() -> Setup {
    Setup::with("pii", PII_RESTORED).model("timeout = '5m'")
}

/// A PDF whose pages have these drawing instructions. `more` goes into each page's dictionary.
fn pdf(pages: &[&str], more: &str) -> Vec<u8> {
    let font = "<</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>> >> >>";
    let kids = String::from_iter((0..pages.len()).map(|at| format!("{} 0 R ", 3 + 2 * at)));
    let mut objects = vec![
        "<</Type /Catalog /Pages 2 0 R>>".to_owned(),
        format!("<</Type /Pages /Kids [{kids}] /Count {} /MediaBox [0 0 600 800]>>", pages.len()),
    ];
    for page in pages {
        let contents = objects.len() + 2;
        objects.push(format!(
            "<</Type /Page /Parent 2 0 R /Resources {font} /Contents {contents} 0 R {more}>>"
        ));
        objects.push(format!("<</Length {}>>\nstream\n{page}\nendstream", page.len()));
    }
    let mut file = "%PDF-1.4\n".to_owned();
    let mut table = format!("xref\n0 {}\n0000000000 65535 f \n", objects.len() + 1);
    for (number, object) in (1..).zip(&objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let trailer = format!("trailer\n<</Size {} /Root 1 0 R>>", objects.len() + 1);
    format!("{file}{table}{trailer}\nstartxref\n{}\n%%EOF", file.len()).into()
}

fn saying(text: &str) -> Vec<u8> {
    pdf(&[&format!("BT /F 12 Tf 50 700 Td ({text}) Tj ET")], "")
}

fn office(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in [("[Content_Types].xml", "<Types/>")].iter().chain(parts) {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

async fn send(rig: &Rig, api: Api, media_type: &str, bytes: &[u8]) -> Got {
    rig.post(api.path(), attach(api, media_type, "file", &STANDARD.encode(bytes)).0).await
}

/// The text that takes a file's place.
async fn replaced(rig: &Rig, bytes: &[u8]) -> String {
    let got = send(rig, Api::Chat, "application/octet-stream", bytes).await;
    assert!(got.header("x-baluster-adjusted").contains("files-replaced=1"), "{}", got.body);
    let text = rig.provider.last().json["messages"][0]["content"][0]["text"].clone();
    text.as_str().unwrap().into()
}

#[tokio::test]
async fn a_call_does_not_time_out_while_the_extractor_is_compiled_for_it() {
    let provider = Provider::start().await;
    let folder = Setup::with("pii", PII).model("timeout = '5s'").write(&provider.url);
    let server = Server::start(folder.path(), &[("BALUSTER_CACHE_DIR", "empty")]).await;
    let pdf = STANDARD.encode(saying("Mail ada@example.com"));
    let (request, _) = attach(Api::Chat, "application/pdf", "a", &pdf);
    let got = server.door.post(Api::Chat.path(), request).await;
    assert_eq!(got.status, 200, "{}", got.body);
    assert_has(provider.last().json.to_string(), &["Mail [redacted-email]"]);
}

#[tokio::test]
async fn a_clean_file_passes_unchanged_and_another_is_replaced_by_its_masked_text() {
    let rig = setup().start().await;
    rig.chat("ada@example.com").await;
    let placeholder = rig.provider.last().text().to_owned();
    rig.provider.will_say(&[says(&[&placeholder])]);
    for api in APIS {
        let (request, pointer) =
            attach(api, "application/pdf", "a", &STANDARD.encode(saying("Hello")));
        assert_eq!(rig.post(api.path(), &request).await.status, 200);
        assert_eq!(rig.provider.last().json.pointer(pointer), request.pointer(pointer));

        let got = send(&rig, api, "application/pdf", &saying("Mail ada@example.com")).await;
        assert_eq!(got.heard(api).text, "ada@example.com");
        assert_has(got.header("x-baluster-adjusted"), &["files-replaced=1"]);
        let text = format!("Mail {placeholder}");
        let named = format!("File: file\n\n{text}");
        let wanted = match api {
            Api::Chat => json!({"type": "text", "text": named}),
            Api::Responses => json!({"type": "input_text", "text": named}),
            Api::Messages => {
                json!({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}})
            }
            Api::Gemini => json!({"text": text}),
            Api::Converse => json!({"text": named}),
            Api::Interactions => json!({"type": "text", "text": text}),
        };
        let parts = if api == Api::Gemini { "parts" } else { "content" };
        assert_eq!(rig.provider.last().json[api.history_field()][0][parts], json!([wanted]));
        let record = rig.audit().await.pop().unwrap();
        assert_has(record["adjustments"].to_string(), &["files_replaced"]);
        assert_eq!(record["uninspected"], 0);
    }
}

#[tokio::test]
async fn a_file_in_a_tools_result_is_read_and_its_name_is_masked() {
    let rig = setup().start().await;
    let data = STANDARD.encode(saying("ada@example.com"));
    for api in [Api::Responses, Api::Messages, Api::Gemini, Api::Converse, Api::Interactions] {
        let (mut request, _) = attach(api, "application/pdf", "bob@example.com", &data);
        let turn = &mut request[api.history_field()][0];
        let files = turn[if api == Api::Gemini { "parts" } else { "content" }].take();
        *turn = match api {
            Api::Responses => {
                json!({"type": "function_call_output", "call_id": "c", "output": files})
            }
            Api::Messages => {
                json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": files}]})
            }
            Api::Gemini => {
                json!({"parts": [{"functionResponse": {"name": "f", "response": {}, "parts": files}}]})
            }
            Api::Interactions => {
                json!({"type": "function_result", "call_id": "c", "result": files})
            }
            _ => {
                json!({"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": files}}]})
            }
        };
        assert_eq!(rig.post(api.path(), request).await.status, 200);
        let sent = rig.provider.last().raw;
        assert_lacks(&sent, &[&data[..40], "example.com"]);
        assert_has(sent, &[if api == Api::Gemini { "W2VtYWlsL" } else { "[email-" }]);
    }
}

#[tokio::test]
async fn a_pdfs_forms_comments_links_and_tables_are_read() {
    let rig = setup().start().await;
    let at = |x, y, text| format!("BT /F 12 Tf {x} {y} Td {text} ET\n");
    let page = [
        at(50, 700, "[(ker) 20 (ned@exam) -10 (ple.com) -400 (next)] TJ"),
        at(50, 600, "(Name) Tj") + &at(50, 580, "(Ada) Tj"),
        at(200, 600, "(Phone) Tj") + &at(200, 580, "(5035550172) Tj"),
        "BT /F 12 Tf 0 1 -1 0 500 100 Tm (turned@example.com) Tj ET".into(),
    ];
    let notes = "/Annots [<</Subtype /Text /Contents (note@example.com)>> \
                 <</Subtype /Link /A <</URI (mailto:link@example.com)>> >> \
                 <</Subtype /Widget /T (Mobile) /V (5035550199)>>]";
    let text = replaced(&rig, &pdf(&[&page.concat()], notes)).await;
    assert_lacks(&text, &["example.com", "50355", "ker"]);
    assert_has(
        text,
        &["] next", "Ada\t[phone-", "Comment: [email-", "mailto:[email-", "Mobile: [phone-"],
    );
}

#[tokio::test]
async fn every_part_of_an_office_file_is_read() {
    let rig = setup().start().await;
    let run = |text: &str| format!("<w:r><w:t>{text}</w:t></w:r>");
    let cell = |text: &str| format!("<w:tc><w:p>{}</w:p></w:tc>", run(text));
    let body = format!(
        "<w:p>{}<w:del><w:r><w:delText>old@example.com</w:delText></w:r></w:del>{}</w:p>\
         <w:tbl><w:tr>{}{}</w:tr><w:tr>{}{}</w:tr></w:tbl>",
        run("R&amp;D: split@exa"),
        run("mple.com"),
        cell("Name"),
        cell("Phone"),
        cell("Ada"),
        cell("5035550172"),
    );
    let text = replaced(&rig, &office(&[("word/document.xml", &body)])).await;
    assert_has(&text, &["R&D: [email-", "Name\tPhone\nAda\t[phone-"]);
    assert_lacks(text, &["split", "old@"]);

    let paragraph = "<a:p><a:r><a:t>ada@example.com</a:t></a:r></a:p>";
    let link = r#"<Relationship Target="mailto:ada@example.com" TargetMode="External"/>"#;
    for part in [
        ("word/comments.xml", paragraph),
        ("word/header1.xml", paragraph),
        ("word/footnotes.xml", paragraph),
        ("word/_rels/document.xml.rels", link),
        ("ppt/notesSlides/notesSlide1.xml", paragraph),
        ("ppt/slides/slide1.xml", r#"<p:cNvPr descr="ada@example.com"/>"#),
    ] {
        assert_has(replaced(&rig, &office(&[part])).await, &["[email-"]);
    }

    let text = |at, text| format!(r#"<c r="{at}" t="inlineStr"><is><t>{text}</t></is></c>"#);
    let cells = [text("A1", "Staff"), text("A2", "Name") + &text("B2", "Phone")];
    let sheet = format!(
        r#"<worksheet><sheetData><row>{}</row><row>{}</row><row><c r="B3"><v>5035550172</v></c></row>
           <row>{}</row></sheetData><oddFooter>foot@example.com</oddFooter></worksheet>"#,
        cells[0],
        cells[1],
        text("XFD1048576", "far"),
    );
    let kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let relation = |sort, target| {
        format!(
            r#"<Relationships><Relationship Id="r" Type="{kind}/{sort}" Target="{target}"/></Relationships>"#
        )
    };
    let workbook = office(&[
        ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", r#"<workbook><sheets><sheet name="S" r:id="r"/></sheets></workbook>"#),
        ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/sheet1.xml")),
        ("xl/worksheets/sheet1.xml", &sheet),
    ]);
    assert_has(replaced(&rig, &workbook).await, &["Name\tPhone\n\t[phone-", "far", "[email-"]);
}

#[tokio::test]
async fn a_mails_encoded_body_and_attachments_are_read() {
    let part = |kind, bytes: &[u8]| {
        let data = STANDARD.encode(bytes);
        format!(
            "--b\r\nContent-Type: {kind}\r\nContent-Transfer-Encoding: base64\r\n\r\n{data}\r\n"
        )
    };
    let mail = format!(
        "To: staff\r\nSubject: =?utf-8?B?{}?=\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n{}{}--b--\r\n",
        STANDARD.encode("From s@example.com"),
        part("text/plain", b"Body b@example.com"),
        part("application/pdf", &saying("Inside i@example.com")),
    );
    let text = replaced(&setup().start().await, mail.as_bytes()).await;
    assert_has(text, &["Subject: From [email-", "Body [email-", "Inside [email-"]);
}

#[tokio::test]
async fn a_file_that_nothing_can_read_is_refused_withheld_or_passed_as_the_model_says() {
    let scan = pdf(&["600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI"], "");
    let whole = saying("Hello");
    let bomb = office(&[("word/document.xml", &" ".repeat(17 << 20).replace("  ", "a "))]);
    let rig = setup().top("ocr = false").start().await;
    for (bytes, cause) in [
        (&scan[..], "such as a scan"),
        (&whole[..30], "is damaged"),
        (&pdf(&["0 0 m"; 2001], ""), "2,000 pages"),
        (&bomb, "16 MiB of text"),
        (b"\xd0\xcf\x11\xe0\0", "is locked"),
        (b"\x89PNG\r\n\x1a\n\0", "ocr = false"),
        (b"ID3\x03\0\0", "such as audio"),
    ] {
        let got = send(&rig, Api::Messages, "application/pdf", bytes).await;
        assert_has(got.body, &["invalid_request", "a file in message 0", cause]);
    }
    assert_eq!(rig.provider.count(), 0);

    let [withholds, passes] =
        ["withhold", "pass"].map(|it| setup().model(&format!("opaque = '{it}'")));
    let (withholds, passes) = (withholds.start().await, passes.start().await);
    for api in APIS {
        let got = send(&withholds, api, "application/pdf", &scan).await;
        assert_has(got.header("x-baluster-adjusted"), &["files-withheld=1"]);
        assert_has(withholds.provider.last().raw, &["Baluster withheld a file", "such as a scan"]);

        send(&passes, api, "application/pdf", &scan).await;
        assert_has(passes.provider.last().raw, &[&STANDARD.encode(&scan)]);
        assert_eq!(passes.audit().await.last().unwrap()["uninspected"], 1);
    }
    assert_lacks(replaced(&passes, &saying("ada@example.com")).await, &["ada"]);
}

#[derive(Clone, Default)]
struct Sound(Arc<AtomicUsize>);

#[async_trait::async_trait]
impl Extractor for Sound {
    async fn extract(&self, _: &CallInfo, file: &File) -> Result<Extraction, PluginFault> {
        self.0.fetch_add(1, SeqCst);
        let Some(said) = file.bytes.strip_prefix(b"ID3\0") else { return Ok(Extraction::Unknown) };
        let texts = vec![String::from_utf8_lossy(said).into()];
        Ok(Extraction::Read(FileContents { texts, ..FileContents::default() }))
    }
}

#[tokio::test]
async fn a_hosts_own_extractor_is_asked_first_and_once_for_each_file() {
    let sound = Sound::default();
    let rig =
        setup().start_with(|builder| builder.extractor("sound", sound.clone())).await.unwrap();
    for _ in 0..2 {
        assert_has(replaced(&rig, b"ID3\0Mail ada@example.com").await, &["Mail [email-"]);
        assert_has(replaced(&rig, &saying("To ada@example.com")).await, &["To [email-"]);
    }
    assert_eq!(sound.0.load(SeqCst), 2);
}

#[test]
fn check_prints_a_files_masked_text_or_says_why_it_cannot() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.pdf"), saying("Mail ada@example.com")).unwrap();
    std::fs::write(folder.path().join("a.mp3"), b"ID3\0").unwrap();
    assert_eq!(run(folder.path(), &["check", "--file", "a.pdf"]).stdout, "Mail [redacted-email]");
    let refused = run(folder.path(), &["check", "--file", "a.mp3"]);
    assert_eq!(refused.status, 2);
    assert_has(refused.stderr, &["such as audio"]);
}

#[cfg(unix)]
#[tokio::test]
async fn run_withholds_what_it_cannot_read_and_counts_it() {
    let (home, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    let (child, door) = crate::run::start(home.path(), &provider.url).await;
    let audio =
        json!({"type": "input_audio", "input_audio": {"format": "mp3", "data": "SUQzAA=="}});
    let request = json!({"model": "m", "messages": [{"role": "user", "content": [audio]}]});
    assert_eq!(door.key("mine").post(Api::Chat.path(), request).await.status, 200);
    assert_lacks(provider.last().raw, &["SUQz"]);
    assert_has(crate::run::end(child), &["Files withheld, since they could not be read: 1."]);
}

#[tokio::test]
#[ignore = "needs tesseract"]
async fn a_value_in_a_picture_is_painted_over_in_each_format() {
    let rig = setup().start().await;
    let words = Setup::with(
        "words",
        "component = 'bundled:patterns'\nsettings.rules = [{ name = 'w', words = ['Invoice'] }]",
    );
    let words = words.model("timeout = '5m'").start().await;
    let screenshot = image::open(root().join("tests/fixtures/screenshot.png")).unwrap().into_rgb8();
    for ending in ["png", "jpeg", "webp", "gif"] {
        let format = image::ImageFormat::from_extension(ending).unwrap();
        let mut file = Cursor::new(Vec::new());
        screenshot.write_to(&mut file, format).unwrap();
        let send = async |rig: &Rig, data: &str| {
            let source =
                json!({"type": "base64", "media_type": format.to_mime_type(), "data": data});
            let content = json!([{"type": "image", "source": source}]);
            let got = rig
                .post("/v1/messages", json!({"messages": [{"role": "user", "content": content}]}))
                .await;
            let sent =
                rig.provider.last().json["messages"][0]["content"][0]["source"]["data"].clone();
            (
                got.header("x-baluster-adjusted").contains("pictures-painted=1"),
                sent.as_str().unwrap().to_owned(),
            )
        };
        let (is_painted, painted) = send(&rig, &STANDARD.encode(file.get_ref())).await;
        assert!(is_painted, "{ending}");
        assert_eq!(image::guess_format(&STANDARD.decode(&painted).unwrap()).unwrap(), format);
        assert_eq!(send(&rig, &painted).await, (false, painted.clone()), "nothing is left to find");
        assert!(send(&words, &painted).await.0, "the other words are still there");
    }
}
