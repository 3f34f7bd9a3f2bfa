//! A stand-in for an API server that serves ConfigMaps in two pages, and fails when it is told to.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    Status(u16),
    /// It closes the connection without an answer.
    Silence,
    /// It closes the connection in the middle of the body.
    HalfAnswer,
}

pub struct Server {
    /// The host and the port.
    pub address: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `fault` is given the first line and the headers of each request.
    pub fn start(mut fault: impl FnMut(&str) -> Option<Fault> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let heads = Arc::<Mutex<Vec<String>>>::default();
        let seen = heads.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = lines.take_while(|it| !it.is_empty()).collect::<Vec<_>>().join("\n");
                seen.lock().unwrap().push(head.clone());
                answer(stream, &head, fault(&head));
            }
        });
        Self { address, heads }
    }

    /// How many requests held `text` in their first line or their headers.
    pub fn count(&self, text: &str) -> usize {
        self.heads.lock().unwrap().iter().filter(|head| head.contains(text)).count()
    }
}

fn answer(mut stream: TcpStream, head: &str, fault: Option<Fault>) {
    let (code, body) = match fault {
        Some(Fault::Silence) => return,
        Some(Fault::Status(code)) => {
            (code, json!({"status": "Failure", "code": code, "message": format!("status {code}")}))
        }
        _ => (200, body(head.split(' ').nth(1).unwrap_or_default())),
    };
    let (body, invitation) =
        (body.to_string(), if code == 429 { "Retry-After: 0\r\n" } else { "" });
    let headers = format!("{invitation}Connection: close\r\nContent-Length: {}", body.len());
    let sent = if matches!(fault, Some(Fault::HalfAnswer)) { &body[..9] } else { &body };
    _ = write!(stream, "HTTP/1.1 {code} -\r\n{headers}\r\n\r\n{sent}");
}

fn body(url: &str) -> Value {
    let resource = |name: &str, kind: &str| json!({"name": name, "singularName": "", "kind": kind, "namespaced": true, "verbs": ["list", "watch"]});
    // Each page has a ConfigMap whose owner is gone.
    let stray = |name: &str| {
        let owner = json!({"apiVersion": "v1", "kind": "Secret", "name": "gone", "uid": "0"});
        json!({"metadata": {"name": name, "namespace": "shop", "uid": name, "ownerReferences": [owner]}})
    };
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    match path {
        "/api/v1" => json!({
            "groupVersion": "v1",
            "resources": [resource("configmaps", "ConfigMap"), resource("secrets", "Secret")],
        }),
        "/apis" => json!({"groups": []}),
        "/api/v1/configmaps" if query.contains("continue=") => json!({"items": [stray("b")]}),
        "/api/v1/configmaps" if query.contains("limit=") => {
            json!({"items": [stray("a")], "metadata": {"continue": "next"}})
        }
        "/api/v1/configmaps" => json!({"items": [stray("a"), stray("b")]}),
        _ => match path.strip_prefix("/api/v1/namespaces/shop/configmaps/") {
            Some(name) => stray(name),
            None => json!({"items": []}),
        },
    }
}
