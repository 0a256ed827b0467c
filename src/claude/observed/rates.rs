//! Rates, worked back from the cost that a release reports for one made-up usage after another.

use super::spawn::{self, conversation_of, done};
use super::{Rig, Setup, Surface};
use crate::claude::PRODUCT;
use crate::facts::model;
use crate::lab::{Event, Failure, Reply, Run};
use crate::store::{Pair, Rates};
use serde_json::{Value, json};

const SHORT: u32 = 10_000;
/// Above every threshold of a long prompt, which is found to the next multiple of [`SHORT`].
const LONG: u32 = 900_000;
const OUTPUT: u32 = 1_000;
const MOST_FACTOR: f64 = 50.0;

/// A session whose turns claim whatever usage they are given.
pub struct Meter<'r> {
    run: Run<'r>,
    /// What the release says that the session has cost, and the model that it last asked for.
    pub total: f64,
    model: String,
}

impl<'r> Meter<'r> {
    pub fn start(rig: &'r Rig, setup: &Setup, model: &str) -> Result<Self, Failure> {
        // The claimed prompts are far beyond the window.
        let setup = setup.quiet().with_variable("DISABLE_COMPACT", "1").with_variable("DISABLE_AUTO_COMPACT", "1");
        let setup =
            setup.with_variable("CLAUDE_CODE_BLOCKING_LIMIT_OVERRIDE", "9000000").with_arguments(&["--model", model]);
        let run = rig.start(&Setup { surface: Surface::Controlled, ..setup }, &spawn::prompt(0))?;
        let mut meter = Self { run, total: 0.0, model: String::new() };
        meter.answer(&json!({"input_tokens": 0, "output_tokens": 0}))?;
        Ok(meter)
    }

    /// What a turn with this usage adds, in dollars.
    pub fn cost(&mut self, usage: &Value) -> Result<f64, Failure> {
        self.run.tell(&json!({"type": "user", "message": {"role": "user", "content": spawn::prompt(0)}}));
        self.answer(usage)
    }

    fn answer(&mut self, usage: &Value) -> Result<f64, Failure> {
        let mut replies = 0;
        loop {
            match self.run.next_event()? {
                Event::Request(pending) if conversation_of(&pending.request) == Some(0) => {
                    (replies, self.model) = (replies + 1, pending.request.model.clone());
                    pending.answer(&Reply::Bill(usage.clone()));
                }
                Event::Request(pending) => pending.answer(&done()),
                Event::Printed(event) if event["type"] == "result" => {
                    let total = event["total_cost_usd"].as_f64().filter(|_| replies == 1);
                    let total = total.ok_or_else(|| Failure::lasting("a turn did not have one reply and a cost"))?;
                    return Ok(total - std::mem::replace(&mut self.total, total));
                }
                _ => {}
            }
        }
    }

    /// `more` holds further members of the usage.
    fn cost_of(&mut self, input: u32, output: u32, mut more: Value) -> Result<f64, Failure> {
        (more["input_tokens"], more["output_tokens"]) = (input.into(), output.into());
        self.cost(&more)
    }

    fn prices(&mut self, input: u32, more: Value) -> Result<Pair, Failure> {
        let of_input = self.cost_of(input, 0, more.clone())?;
        let of_output = self.cost_of(input, OUTPUT, more)? - of_input;
        Ok([(of_input, input), (of_output, OUTPUT)].map(|(cost, tokens)| rounded(cost * 1e6 / f64::from(tokens))))
    }

    fn rates(&mut self) -> Result<Rates, Failure> {
        let price = self.prices(SHORT, json!({}))?;
        let factors = |prices: Pair| [0, 1].map(|side| rounded(prices[side] / price[side]));
        let (long, fast) = (factors(self.prices(LONG, json!({}))?), json!({"speed": "fast"}));
        let fast = [factors(self.prices(SHORT, fast.clone())?), factors(self.prices(LONG, fast)?)];
        let regional = factors(self.prices(SHORT, json!({"inference_geo": "us"}))?)[0];
        let search = rounded(self.cost_of(0, 0, json!({"server_tool_use": {"web_search_requests": 1}}))?);
        // In the oldest releases, more than the turn goes into the cost that follows a long prompt.
        if [long, fast[0], fast[1]].as_flattened().iter().any(|factor| !(1.0..=MOST_FACTOR).contains(factor)) {
            return Err(Failure::lasting("its costs do not follow the usage"));
        }
        Ok(Rates {
            model: model::canonical(&self.model).into(),
            price,
            long: if long == [1.0; 2] { None } else { Some((self.threshold(price[0])?, long)) },
            fast: Some(fast).filter(|fast| fast[0] != [1.0; 2]),
            regional: Some(regional).filter(|factor| *factor != 1.0),
            search: Some(search).filter(|cost| *cost > 0.0),
        })
    }

    /// The longest prompt that has the usual price.
    fn threshold(&mut self, usual: f64) -> Result<u32, Failure> {
        let (mut short, mut long) = (1, LONG / SHORT);
        while long - short > 1 {
            let middle = short.midpoint(long);
            let price = self.cost_of(middle * SHORT, 0, json!({}))? * 1e6 / f64::from(middle * SHORT);
            *(if rounded(price) == usual { &mut short } else { &mut long }) = middle;
        }
        Ok(short * SHORT)
    }
}

fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4
}

/// A retired model that the release replaces with another is left out.
pub fn measure(rig: &Rig, models: &[String]) -> Result<Vec<Rates>, Failure> {
    let of_model = |id: &String| {
        let mut meter = Meter::start(rig, &Setup::of(PRODUCT.first_account()), id)?;
        (model::canonical(&meter.model) == id).then(|| meter.rates()).transpose()
    };
    crate::parallel::side_by_side(models, of_model).into_iter().filter_map(Result::transpose).collect()
}
