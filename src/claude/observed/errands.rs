//! Leads the main conversation through calls that make the release ask a model for something by itself.

use super::service::{PAGE_HOST, PAGE_TEXT};
use super::spawn::{self, NO_TOOL, call_id, conversation_of, done};
use crate::lab::{Event, Failure, Pending, Reply, Request, Run, TokenCounts};
use serde_json::{Value, json};

pub const FETCH_TOOL: &str = "WebFetch";
/// The control request at which a release states where it compacts.
pub const ASKS_USAGE: &str = "get_context_usage";
const SUMMARY: &str = "agentdiff-summary-";
/// Above the numbers of all agents.
const FIRST_CALL: usize = 90_000;
/// Thresholds are found to the next multiple of this many tokens.
const STEP: u64 = 1_000;
/// More than the notices of finished agents can add to a claimed usage, whenever they come.
const MARGIN: u64 = 5_000;
/// The windows that a threshold is looked for under, smallest first.
const WINDOWS: [u64; 3] = [200_000, 1_000_000, 4_000_000];

pub struct Errands<'e, 'r> {
    run: &'e mut Run<'r>,
    /// The main thread's request, which waits for the next errand.
    main: Option<Pending>,
    /// Whether the turn is to be [finished](Self::finish), which waits for every agent.
    will_finish: bool,
    calls: usize,
    /// Whether a small usage has been claimed since the start or the last compaction.
    has_begun: bool,
    pub compaction: Option<Request>,
    pub title: Option<Request>,
}

/// What came of one call.
struct Outcome {
    page_summary: Option<Request>,
    is_compacted: bool,
    is_error: bool,
}

impl<'e, 'r> Errands<'e, 'r> {
    pub fn new(run: &'e mut Run<'r>, main: Option<Pending>, will_finish: bool) -> Self {
        Self { run, main, will_finish, calls: FIRST_CALL, has_begun: false, compaction: None, title: None }
    }

    /// The request that summarises a fetched page; nothing if the page comes without one.
    pub fn page_summary(&mut self) -> Result<Option<Request>, Failure> {
        let input = json!({"url": format!("https://{PAGE_HOST}/"), "prompt": "Answer in one word."});
        let outcome = self.call(FETCH_TOOL, input, STEP)?;
        self.has_begun = true;
        match outcome.page_summary {
            None if outcome.is_error => Err(Failure::lasting("the release did not fetch a page")),
            request => Ok(request),
        }
    }

    /// The threshold that the release itself reports.
    pub fn stated_threshold(&mut self) -> Result<Option<u64>, Failure> {
        self.begin_small()?;
        let usage = self.control(ASKS_USAGE)?;
        Ok(usage.and_then(|usage| usage["autoCompactThreshold"].as_u64()))
    }

    /// The least usage at which the conversation is compacted; nothing if it never is. `likely` is tried first.
    pub fn threshold(&mut self, likely: Option<u64>) -> Result<Option<u64>, Failure> {
        if let Some(likely) = likely
            && !self.compacts_at(likely.saturating_sub(MARGIN))?
            && self.compacts_at(likely)?
        {
            return Ok(Some(likely));
        }
        let mut low = 0;
        for mut high in WINDOWS.map(|window| window / STEP) {
            if self.compacts_at(high * STEP)? {
                while high - low > 1 {
                    // Thresholds lie near the top, and a compaction costs more than a turn without one.
                    let middle = if high - low > 64 { high - 64 } else { low.midpoint(high) };
                    *(if self.compacts_at(middle * STEP)? { &mut high } else { &mut low }) = middle;
                }
                return Ok(Some(high * STEP));
            }
            low = high;
        }
        Ok(None)
    }

    pub fn compacts_at(&mut self, tokens: u64) -> Result<bool, Failure> {
        self.begin_small()?;
        let is_compacted = self.call(NO_TOOL, json!({}), tokens)?.is_compacted;
        self.has_begun = !is_compacted;
        Ok(is_compacted)
    }

    /// A release may take the first usage that it hears of for the size of the prompt, and make room for it.
    fn begin_small(&mut self) -> Result<(), Failure> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.call(NO_TOOL, json!({}), STEP)?;
        }
        Ok(())
    }

    /// Ends the turn, and returns the `result` event.
    pub fn finish(&mut self) -> Result<Value, Failure> {
        self.answer_main(&Reply::Say("Done".into(), TokenCounts { input_tokens: 1, ..TokenCounts::default() }))?;
        self.printed(|event| event["type"] == "result" || event["cost_usd"].is_number())
    }

    fn answer_main(&mut self, reply: &Reply) -> Result<(), Failure> {
        self.main.take().ok_or_else(|| Failure::lasting("the conversation had ended"))?.answer(reply);
        Ok(())
    }

    /// The response to a control request; nothing if it is refused.
    fn control(&mut self, subtype: &str) -> Result<Option<Value>, Failure> {
        self.run.tell(&super::rig::control_request(subtype));
        let mut event = self.printed(|event| event["response"]["request_id"] == subtype)?;
        Ok((event["response"]["subtype"] == "success").then(|| event["response"]["response"].take()))
    }

    fn printed(&mut self, is_awaited: impl Fn(&Value) -> bool) -> Result<Value, Failure> {
        loop {
            match self.run.next_event()? {
                Event::Printed(event) if is_awaited(&event) => return Ok(event),
                Event::Request(pending) => pending.answer(&done()),
                _ => {}
            }
        }
    }

    /// Calls a tool in a reply that claims `tokens`, and waits for the main thread to ask again.
    fn call(&mut self, tool: &str, input: Value, tokens: u64) -> Result<Outcome, Failure> {
        self.calls += 1;
        let (id, summary) = (call_id(self.calls), format!("{SUMMARY}{}", self.calls));
        let usage = TokenCounts { input_tokens: tokens, ..TokenCounts::default() };
        self.answer_main(&Reply::Call(tool.into(), vec![(id.clone(), input)], usage))?;
        let mut page_summary = None;
        loop {
            let pending = match self.run.next_event()? {
                Event::Request(pending) => *pending,
                Event::Printed(event) if event["type"] == "result" => {
                    return Err(Failure::lasting("the release ended the turn instead"));
                }
                _ => continue,
            };
            let request = &pending.request;
            if !self.will_finish && spawn::owes_report(request) {
                self.run.hold(pending);
                continue;
            }
            let quotes = |sign: &str| request.said.iter().any(|text| text.contains(sign));
            let (result, is_compacted) = (request.results.get(&id), quotes(&summary));
            let reply = if tokens > STEP && asks_for_summary(request) {
                self.compaction.get_or_insert_with(|| request.clone());
                Reply::Say(format!("<summary>\n{}\n{summary}\n</summary>", spawn::prompt(0)), TokenCounts::default())
            } else if conversation_of(request) == Some(0) && (result.is_some() || is_compacted) {
                let is_error = result.is_some_and(|result| result.is_error);
                self.main = Some(pending);
                return Ok(Outcome { page_summary, is_compacted, is_error });
            } else {
                if quotes(PAGE_TEXT) {
                    page_summary.get_or_insert_with(|| request.clone());
                } else if spawn::is_title(request) {
                    self.title.get_or_insert_with(|| request.clone());
                }
                done()
            };
            pending.answer(&reply);
        }
    }
}

fn asks_for_summary(request: &Request) -> bool {
    let is_aside = |text: &str| text.contains("<task-notification>") || text.trim_end().ends_with("</system-reminder>");
    request.said.last().is_some_and(|text| text.contains("summary") && !text.contains(SUMMARY) && !is_aside(text))
}
