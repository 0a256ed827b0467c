//! One run of a release: starts it, and hands its requests and its output to a script.

use super::confine::{Launch, Running, Sandbox};
use super::stand_in::StandIn;
use super::wire::Wire;
use super::{Certificate, Failure, FixedFolder, Lab, Pending};
use crate::progress::{Scratch, ensure_not_interrupted};
use serde_json::Value;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

const MAX_OUTPUT_BYTES: u64 = 64 << 20;
const MAX_REQUESTS: usize = 5_000;
const MAX_PLAIN_LINES: usize = 10_000;

pub enum Event {
    Request(Box<Pending>),
    /// A line of output that is a JSON object.
    Printed(Value),
    /// Any other of the first lines, unless the output is a terminal.
    Wrote(String),
    /// The release has ended by itself.
    Ended,
}

enum Signal {
    Event(Event),
    Flooded,
}

pub struct Run<'r> {
    // Fields drop in order: the release must end before held requests are let go, or it would retry them.
    running: Running,
    held: Vec<Pending>,
    signals: Receiver<Signal>,
    errors: Receiver<String>,
    _stand_in: StandIn,
    _fixed_folder: Option<FixedFolder>,
    scratch: Scratch,
    _slot: Slot,
    lab: &'r Lab<'r>,
    deadline: Instant,
    requests: usize,
    ended: bool,
}

/// A run's folder, made ready by a vendor's script.
pub struct Prepared {
    /// Its command holds only the arguments.
    pub launch: Launch,
    pub fixed_folder: Option<FixedFolder>,
    /// A JSON document that the stand-in serves, after a part of its path.
    pub served: Option<(&'static str, String)>,
}

impl<'r> Run<'r> {
    /// `prepare` is given the run's folder, the stand-in's port and the sandbox.
    pub fn start(
        lab: &'r Lab<'r>,
        wire: &'static dyn Wire,
        certificate: &Arc<Certificate>,
        is_awaited: bool,
        prepare: impl FnOnce(&Path, u16, &Sandbox) -> anyhow::Result<Prepared>,
    ) -> Result<Self, Failure> {
        let start = || -> anyhow::Result<Self> {
            let slot = Slot::wait(is_awaited);
            let scratch = Scratch::new(lab.scratch.path())?;
            let (listener, sandbox) = (TcpListener::bind(("127.0.0.1", 0))?, lab.sandbox());
            let Prepared { mut launch, fixed_folder, served } =
                prepare(scratch.path(), listener.local_addr()?.port(), &sandbox)?;
            lab.complete(&mut launch);
            let is_terminal = launch.terminal;
            let (mut running, listener) = sandbox.start(launch, listener)?;
            let (sender, signals) = mpsc::sync_channel(1024);
            let (error_sender, errors) = mpsc::channel();
            if let (Some(output), Some(mut stream)) = (running.output.take(), running.errors.take()) {
                let sender = sender.clone();
                std::thread::spawn(move || forward_output(output, is_terminal, &sender));
                std::thread::spawn(move || {
                    let mut text = Vec::new();
                    let _ = (&mut stream).take(1 << 20).read_to_end(&mut text);
                    let _ = error_sender.send(String::from_utf8_lossy(&text).into_owned());
                    let _ = std::io::copy(&mut stream, &mut std::io::sink());
                });
            }
            let deliver = move |pending| drop(sender.send(Signal::Event(Event::Request(Box::new(pending)))));
            Ok(Self {
                running,
                held: Vec::new(),
                signals,
                errors,
                _stand_in: StandIn::serve(listener, wire, Arc::clone(certificate), served, deliver)?,
                _fixed_folder: fixed_folder,
                scratch,
                _slot: slot,
                lab,
                deadline: Instant::now() + lab.facilities.timeout,
                requests: 0,
                ended: false,
            })
        };
        start().map_err(|why| {
            lab.progress.warn(&format!("cannot start {}: {why:#}", lab.version()));
            Failure::passing("the release could not be started")
        })
    }

    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// Writes a line to the release's standard input; see [`Launch::takes_input`].
    pub fn tell(&mut self, line: &Value) {
        // A release that has gone shows as such in its events.
        let _ = self.running.write(format!("{line}\n").as_bytes());
    }

    /// Leaves a request unanswered for the rest of the run.
    pub fn hold(&mut self, pending: Pending) {
        self.held.push(pending);
    }

    /// Waits for what happens next. Asking again after [`Event::Ended`] is a failure.
    pub fn next_event(&mut self) -> Result<Event, Failure> {
        while !self.ended {
            ensure_not_interrupted().map_err(|why| Failure::passing(why.to_string()))?;
            if Instant::now() > self.deadline {
                return Err(Failure::passing("the release did not finish the experiment in time"));
            }
            match self.signals.recv_timeout(Duration::from_millis(100)) {
                Ok(Signal::Event(event)) if self.requests < MAX_REQUESTS => {
                    if let Event::Request(_) = event {
                        self.requests += 1;
                        self.lab.has_started.store(true, Relaxed);
                    }
                    self.ended = matches!(event, Event::Ended);
                    return Ok(event);
                }
                Ok(_) => return Err(Failure::passing("the release flooded its output")),
                Err(_) => {}
            }
        }
        let errors = self.errors.recv_timeout(Duration::from_secs(1)).unwrap_or_default();
        let tail = errors.lines().filter(|line| line.len() < 300).take(12).collect::<Vec<_>>().join("\n");
        self.lab.progress.detail(&format!("{} ended early: {tail}", self.lab.version()));
        let failure = if errors.contains("ERR_MODULE_NOT_FOUND") {
            Failure::lasting("the release needs an npm package that it does not ship")
        } else if errors.contains("unknown option") || errors.contains("Allowed choices") {
            Failure::lasting("the release lacks an option that the experiment needs")
        } else {
            Failure::passing("the release exited before the experiment was over")
        };
        Err(Failure { complaint: errors.replace(&*self.folder().to_string_lossy(), ""), ..failure })
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let spent = self.lab.facilities.timeout - self.deadline.saturating_duration_since(Instant::now());
        self.lab.progress.detail(&format!("{}: {} requests in {spent:.2?}", self.lab.version(), self.requests));
    }
}

fn forward_output(output: Box<dyn Read + Send>, is_terminal: bool, sender: &SyncSender<Signal>) {
    let mut output = BufReader::new(output.take(MAX_OUTPUT_BYTES));
    for (number, line) in (&mut output).split(b'\n').map_while(Result::ok).enumerate() {
        let event = match serde_json::from_slice::<Value>(&line) {
            _ if is_terminal => continue,
            Ok(event) if event.get("type").or(event.get("role")).is_some() => Event::Printed(event),
            _ if number >= MAX_PLAIN_LINES => continue,
            _ => Event::Wrote(String::from_utf8_lossy(&line).into()),
        };
        let _ = sender.send(Signal::Event(event));
    }
    let _ = sender.send(if output.get_ref().limit() == 0 { Signal::Flooded } else { Signal::Event(Event::Ended) });
}

/// Leave to run a release. Each takes a core and several hundred megabytes.
struct Slot;

static SLOTS: (Mutex<usize>, Condvar) = (Mutex::new(0), Condvar::new());

impl Slot {
    /// A run that other work waits for does not queue, or it would end up running alone, or never.
    fn wait(is_awaited: bool) -> Self {
        let most = std::thread::available_parallelism().map_or(1, usize::from).min(5) + 1;
        let taken = SLOTS.0.lock().unwrap_or_else(PoisonError::into_inner);
        *SLOTS.1.wait_while(taken, |taken| *taken >= most && !is_awaited).unwrap_or_else(PoisonError::into_inner) += 1;
        Self
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *SLOTS.0.lock().unwrap_or_else(PoisonError::into_inner) -= 1;
        SLOTS.1.notify_one();
    }
}
