//! A scripted model service on loopback, for goalpost and for real agents.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

#[derive(Clone)]
pub enum Answer {
    /// The model replies with this text.
    Text(String),
    /// The model calls the tool of this name, with this input.
    Tool(String, Value),
    /// The server sends this response in place of a model's reply.
    Http(Box<ResponseTemplate>),
}

impl Answer {
    pub fn verdict(verdict: &str) -> Self {
        let part =
            json!({"requirement": "the work", "evidence": "the checks", "met": verdict == "met"});
        Self::Text(
            json!({"parts": [part], "reason": format!("the model says {verdict}"), "verdict": verdict}).to_string(),
        )
    }

    pub fn error(status: u16, message: &str) -> Self {
        ResponseTemplate::new(status)
            .set_body_json(json!({"error": {"message": message}}))
            .into()
    }

    pub fn hang() -> Self {
        ResponseTemplate::new(200)
            .set_delay(Duration::from_hours(1))
            .into()
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    pub fn tool(name: &str, input: Value) -> Self {
        Self::Tool(name.to_owned(), input)
    }
}

impl From<ResponseTemplate> for Answer {
    fn from(response: ResponseTemplate) -> Self {
        Self::Http(Box::new(response))
    }
}

pub struct Model {
    server: MockServer,
    runtime: tokio::runtime::Runtime,
}

impl Model {
    /// `script` gets the number of the request, from 0, and the request.
    pub fn scripted(script: impl Fn(usize, &Request) -> Answer + Send + Sync + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let server = runtime.block_on(MockServer::builder().start());
        let count = AtomicUsize::new(0);
        let respond = move |request: &Request| {
            let number = count.fetch_add(1, Ordering::SeqCst);
            super::wire::respond(script(number, request), number, request)
        };
        runtime.block_on(
            Mock::given(wiremock::matchers::method("POST"))
                .respond_with(respond)
                .mount(&server),
        );
        Self { server, runtime }
    }

    /// Replies with `answers` in order, and then repeats the last one.
    pub fn answering(answers: impl Into<Vec<Answer>>) -> Self {
        let answers = answers.into();
        Self::scripted(move |number, _| answers[number.min(answers.len() - 1)].clone())
    }

    /// Replies with each of the space-separated `verdicts` in turn.
    pub fn saying(verdicts: &str) -> Self {
        Self::answering(verdicts.split(' ').map(Answer::verdict).collect::<Vec<_>>())
    }

    pub fn url(&self) -> String {
        self.server.uri()
    }

    pub fn requests(&self) -> Vec<Request> {
        let mut requests = self
            .runtime
            .block_on(self.server.received_requests())
            .unwrap();
        requests.retain(|request| request.method == "POST");
        requests
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.requests()
            .iter()
            .map(|request| request.body_json().unwrap())
            .collect()
    }

    /// Returns the last message of each request.
    pub fn prompts(&self) -> Vec<String> {
        let last = |body: Value| {
            Some(
                body["messages"].as_array()?.last()?["content"]
                    .as_str()?
                    .to_owned(),
            )
        };
        self.bodies().into_iter().filter_map(last).collect()
    }
}
