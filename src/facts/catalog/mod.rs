//! The one catalog of keys. Reports, claims, stamps, verdicts, the site and the manual all draw on it.
//!
//! The first entry that selects a key counts. An entry that ends in `..OTHER` differs from that only as written.

mod lookups;

pub use lookups::*;

use super::Condition::{Login, Memory, System};
use super::Witness::{Declared, Named, Observed};
use super::key;
use super::kind::{Follows, Kind, Ranking, Use, Weight, Wording};

const LEFT_TO_THE_API: &str = "left to the API";
const ANY_MODEL: [&str; 2] =
    ["{agent} + inherit|{new family} + now$|instead|default", "{subagents} + model + inherit + now$|by default"];
const OF_AGENTS_MODEL: &[&str] = &["{agent} + model|inherit|{families}", "{subagents} + model + default|inherit"];
const NEW_MODEL: [&str; 3] = [
    "{successor}",
    "{new model}|{new family} + default model|default to|defaults to",
    "{new family} + version + {new number}",
];
const NEW_EFFORT: &str = "effort + default|start at|starts at + {level}";
const OF_EFFORT: &[&str] = &["effort + default|start at|starts at", "{agent} + effort"];
const OUTPUT_CAP: &str = "output token|max_tokens|max tokens|output limit|max output|maximum output + {new value}";
const OF_OUTPUT_CAP: &[&str] =
    &["output token|max_tokens|output limit|max output|maximum output + default|increas|rais"];
const ARRIVAL: &[&str] = &["{agent} + add|new$|introduc|remov|deprecat|by default|customizable"];
const OF_AGENT: &[&str] = &["{agent}", "{name} + {subagents}"];
const PROMPT: &[&str] = &["{agent}", "{subagents} + prompt$|prompts$|instruct|guidance|concise|final report"];
const TOOLS: &[&str] = &["{difference} + tool + add|new$|introduc|remov|deprecat|no longer|replac"];
const OF_TOOLS: &[&str] = &[
    "{difference} + tool",
    "{difference's phrases} + chang|now$",
    "{difference's words} + added|new$|introduc|remov|deprecat",
    "{agent} + tool",
    "disallowedtools + {subagents}",
];
/// Notes tell of the feature behind a header or a field, in words that its name does not give away.
const ANY_FEATURE: &str = "added|changed|enabl|by default|no longer";
const BACKGROUND: &[&str] = &["{agent}|{subagents} + background + default|always"];

const SEEN: Kind = Kind { witnesses: &[Observed], weight: Weight::Cost, wording: Wording::Of(""), ..Kind::PLAIN };
/// What a request shows, which a terminal shows too.
const ASKED: Kind = Kind { differs_by_surface: true, uses: &[Use::Watched], ..SEEN };
const WITH_MODEL: Kind = Kind { order: 7, follows: Follows::Model, ..ASKED };
const WINDOW: Kind =
    Kind { wording: Wording::Of(" tokens"), ranking: Ranking::Numbers, varies_with: &[Login], ..WITH_MODEL };
/// What a release words differently on another system, or behind a gateway.
const WORDED: Kind = Kind { weight: Weight::Detail, varies_with: &[System, Login], uses: &[], ..ASKED };
const FIELD: Kind = Kind {
    witnesses: &[Declared],
    notes: &["{agent} + {field}"],
    topic: &["{agent} + {values}", "{name} + {field}|{values} + {subagents}"],
    ..Kind::PLAIN
};
const NOTABLE_FIELD: Kind = Kind { weight: Weight::Agents, wording: Wording::Field, ..FIELD };
const MODEL_IN_USE: Kind =
    Kind { label: "model", wording: Wording::ModelInUse, order: 3, ranking: Ranking::Families, ..ASKED };
const EFFORT_IN_USE: Kind = Kind {
    label: "effort",
    absent: LEFT_TO_THE_API,
    order: 5,
    follows: Follows::Model,
    ranking: Ranking::Efforts,
    ..ASKED
};
const OF_MODEL: Kind = Kind { notes: &["pric|cost + {model}"], topic: &["pric + {families}"], ..Kind::PLAIN };
const LIMIT: Kind = Kind {
    weight: Weight::Cost,
    order: 2,
    ranking: Ranking::Numbers,
    uses: &[Use::Current, Use::Stamp, Use::Limits, Use::Watched],
    ..Kind::PLAIN
};
const REACH: Kind = Kind { wording: Wording::Reach, follows: Follows::Agent, ..SEEN };
const OF_TOOL: Kind = Kind { differs_by_surface: false, ..WORDED };
const TIMEOUT: Kind = Kind {
    wording: Wording::Of(" ms"),
    weight: Weight::Agents,
    ranking: Ranking::Numbers,
    notes: &["{name} + timeout|time out"],
    ..SEEN
};
const PRECEDENCE: Kind = Kind { wording: Wording::Precedence, ..SEEN };

pub static CATALOG: &[Kind] = &[
    Kind {
        keys: &["agent.*.exists"],
        meaning: "`true`",
        witnesses: &[Named, Declared, Observed],
        wording: Wording::Existence,
        weight: Weight::Agents,
        order: 8,
        uses: &[Use::Gate],
        notes: ARRIVAL,
        topic: OF_AGENT,
        ..Kind::PLAIN
    },
    Kind {
        keys: &["agent.*.offered"],
        meaning: "Where it is offered by default: `headless`, `terminal`",
        wording: Wording::Offer,
        weight: Weight::Agents,
        order: 9,
        uses: &[Use::Watched],
        notes: ARRIVAL,
        topic: OF_AGENT,
        ..SEEN
    },
    Kind {
        keys: &["agent.*.model"],
        meaning: "The rule: `inherit`, an alias, `{\"one_of\": […]}` for a conditional, or `{\"by_parent\": {…}}`",
        label: "model rule",
        wording: Wording::ModelRule,
        weight: Weight::Cost,
        order: 0,
        ranking: Ranking::Families,
        uses: &[Use::Current, Use::Stamp, Use::Gate],
        notes: &ANY_MODEL,
        topic: OF_AGENTS_MODEL,
        ..Kind::PLAIN
    },
    Kind {
        keys: &["agent.*.model_cap"],
        meaning: "The highest family that it inherits",
        witnesses: &[Declared, Observed],
        label: "model cap",
        order: 1,
        follows: Follows::Field("model"),
        ranking: Ranking::Families,
        uses: &[Use::Current],
        notes: &ANY_MODEL,
        topic: OF_AGENTS_MODEL,
        ..SEEN
    },
    Kind {
        keys: &["agent.*.effort"],
        meaning: "The rule: `inherit`, a level, or `model-default`",
        witnesses: &[Declared, Observed],
        label: "effort rule",
        order: 4,
        ranking: Ranking::Efforts,
        uses: &[Use::Current, Use::Stamp],
        notes: &["{agent}|{subagents} + effort + default|instead|inherit"],
        topic: &["{agent}|{subagents} + effort"],
        ..SEEN
    },
    Kind {
        keys: &["agent.*.definition.model"],
        follows: Follows::Field("model"),
        notes: &ANY_MODEL,
        topic: OF_AGENTS_MODEL,
        ..NOTABLE_FIELD
    },
    Kind {
        keys: &["agent.*.definition.effort"],
        follows: Follows::Field("effort"),
        notes: &["{agent} + effort", NEW_EFFORT],
        ..NOTABLE_FIELD
    },
    Kind {
        keys: &["agent.*.definition.tools", "agent.*.definition.disallowedTools"],
        weight: Weight::Tools,
        follows: Follows::Field("request.tools"),
        notes: TOOLS,
        topic: OF_TOOLS,
        ..NOTABLE_FIELD
    },
    Kind {
        keys: &[
            "agent.*.definition.maxTurns",
            "agent.*.definition.permissionMode",
            "agent.*.definition.isolation",
            "agent.*.definition.omit*",
        ],
        ..NOTABLE_FIELD
    },
    Kind { keys: &["agent.*.definition.whenToUse*"], notes: &[], topic: PROMPT, ..FIELD },
    Kind { keys: &["agent.*.definition.background"], notes: BACKGROUND, ..FIELD },
    Kind {
        keys: &["agent.*.definition.*"],
        meaning: "Every data field as written. Prose is a length and a digest",
        ..FIELD
    },
    Kind {
        keys: &["agent.*.request.model"],
        meaning: "The model that it asks for with nothing configured",
        follows: Follows::FieldAtOnce("model"),
        uses: &[Use::Current, Use::Stamp, Use::Watched],
        notes: &[ANY_MODEL[0], NEW_MODEL[0], NEW_MODEL[1], NEW_MODEL[2]],
        topic: &[OF_AGENTS_MODEL[0], OF_AGENTS_MODEL[1], "default model"],
        ..MODEL_IN_USE
    },
    Kind {
        keys: &["agent.*.request.effort"],
        meaning: "The effort that it asks for; absent if that is left to the API",
        uses: &[Use::Current, Use::Stamp, Use::Watched],
        notes: &[NEW_EFFORT],
        topic: OF_EFFORT,
        ..EFFORT_IN_USE
    },
    Kind {
        keys: &["session.model", "session.interactive.model"],
        meaning: "The main conversation's model",
        uses: &[Use::Current, Use::Watched],
        notes: &NEW_MODEL,
        topic: &["default model", "{new model} + default"],
        ..MODEL_IN_USE
    },
    Kind {
        keys: &["session.effort", "session.interactive.effort"],
        meaning: "Its effort",
        uses: &[Use::Current, Use::Watched],
        notes: &[NEW_EFFORT],
        topic: OF_EFFORT,
        ..EFFORT_IN_USE
    },
    Kind {
        keys: &["session.permission_mode", "session.interactive.permission_mode"],
        meaning: "The permission mode that it starts in",
        label: "permission mode",
        uses: &[Use::Current, Use::Watched],
        notes: &["mode + {new value} + start in|starts in|by default"],
        topic: &["permission mode|auto mode|permission-mode + default|start"],
        ..ASKED
    },
    Kind {
        keys: &["session.max_tokens", "agent.*.request.max_tokens"],
        meaning: "The cap on output, in tokens",
        label: "output cap",
        wording: Wording::Of(" tokens"),
        ranking: Ranking::Numbers,
        notes: &[OUTPUT_CAP],
        topic: OF_OUTPUT_CAP,
        ..WITH_MODEL
    },
    Kind {
        keys: &["session.thinking", "agent.*.request.thinking"],
        meaning: "The type of thinking that is asked for",
        label: "thinking",
        notes: &["{agent}|{subagents} + thinking + inherit|disabl|enabl", "thinking + by default|adaptive"],
        topic: &["{agent} + thinking"],
        ..WITH_MODEL
    },
    Kind {
        keys: &["session.thinking_display", "agent.*.request.thinking_display"],
        meaning: "How much of the thinking is asked back",
        label: "thinking display",
        absent: LEFT_TO_THE_API,
        weight: Weight::Agents,
        notes: &["thinking + display|summar|updates + default|no longer"],
        topic: &["thinking + display|summar|omit"],
        ..WITH_MODEL
    },
    Kind {
        keys: &["session.cache_ttl", "agent.*.request.cache_ttl"],
        meaning: "The longest lifetime that the prompt cache is asked for: `5m` or `1h`",
        label: "cache lifetime",
        order: 6,
        notes: &["cache|caching + ttl|1h$|hour|5-minute|lifetime + default|now$"],
        topic: &["cache|caching + ttl|1h$|hour|5-minute|lifetime"],
        ..ASKED
    },
    Kind {
        keys: &["session.context_window", "agent.*.context_window"],
        meaning: "The window that the release assumes, in tokens. Only a headless run reports it",
        label: "context window",
        differs_by_surface: false,
        notes: &["context + {new value} + default"],
        topic: &["context window|1m context + default|now$"],
        ..WINDOW
    },
    Kind {
        keys: &["session.compact_at"],
        meaning: "The usage at which the conversation is compacted, in tokens; absent if that waits until the API refuses",
        label: "compaction threshold",
        absent: "whenever the API refuses",
        wording: Wording::Of(""),
        notes: &["compact|autocompact + {new value} + now$|default|changed", "context + {new value} + default"],
        topic: &["auto-compact|autocompact|compaction + threshold|window|earlier|later|default|trigger|automatic"],
        ..WINDOW
    },
    Kind {
        keys: &["session.overhead", "agent.*.overhead"],
        meaning: "Characters of prompt, reminders and tools that go before the first word",
        label: "overhead",
        wording: Wording::Size,
        weight: Weight::Cost,
        order: 10,
        ranking: Ranking::Numbers,
        notes: &[
            "system prompt|tool description|tool definition|tool schema|prompt footprint + {direction} + token|size|%",
        ],
        topic: &[
            "system prompt|tool search|deferred tool + default|enabl|disabl",
            "system prompt|tool description|tool definition|tool schema|context usage|token usage|overhead|tool search + {direction}",
        ],
        ..WORDED
    },
    Kind {
        keys: &["session.tools", "agent.*.request.tools"],
        meaning: "The tools, the deferred ones included",
        label: "tools",
        wording: Wording::Tools,
        weight: Weight::Tools,
        notes: TOOLS,
        topic: OF_TOOLS,
        ..WORDED
    },
    Kind {
        keys: &["session.betas"],
        meaning: "The beta features that are asked for, which a gateway must let through",
        label: "list of betas",
        wording: Wording::ListFor,
        weight: Weight::Tools,
        notes: &["{difference}", "{difference's phrases} + beta"],
        topic: &["beta + header|gateway|prox", "{difference's phrases}", ANY_FEATURE],
        ..WORDED
    },
    Kind { keys: &["agent.*.request.field.*"], notes: &["{field}"], ..WORDED },
    Kind {
        keys: &["session.field.*"],
        meaning: "Any other field of the request, by its path; an agent's are under `request.field`. A value that is no number or word reads `(sent)`",
        wording: Wording::RequestField,
        weight: Weight::Tools,
        notes: &["{field} + request|field|send|sent$"],
        topic: &["{field}", "{field's phrases}", ANY_FEATURE],
        ..WORDED
    },
    Kind {
        keys: &["session.prompt", "agent.*.prompt"],
        meaning: "Length and digest of the template (declared) or of the prompt sent (observed), less paths, dates and model names",
        witnesses: &[Declared, Observed],
        label: "prompt",
        differs_by_witness: true,
        notes: &[],
        topic: PROMPT,
        ..WORDED
    },
    Kind {
        keys: &["agent.*.background"],
        meaning: "Whether it runs in the background by default",
        label: "background",
        wording: Wording::Background,
        notes: BACKGROUND,
        ..ASKED
    },
    Kind {
        keys: &["agent.*.enabled.tools"],
        meaning: "The tools of an agent that is off by default, once its variable switches it on",
        differs_by_surface: false,
        notes: TOOLS,
        topic: OF_TOOLS,
        ..WORDED
    },
    Kind {
        keys: &["helper.*.model"],
        meaning: "The model of a call that nobody asked for: `title`, `compaction`, `page_summary` or `permission_classifier`",
        differs_by_surface: false,
        notes: &["{successor} + default", "{purpose} + {new model}|{new family} + now$|instead"],
        topic: &["{new model}", "{purpose}|side-quer|side quer|small fast|small_fast + model|{families}"],
        ..MODEL_IN_USE
    },
    Kind {
        keys: &["alias.*.*"],
        meaning: "The id behind an alias at a provider, such as `bedrock`",
        witnesses: &[Declared],
        ranking: Ranking::Families,
        notes: &["{new model}", "{provider} + {name}|default model", "{new provider}"],
        ..Kind::PLAIN
    },
    Kind {
        keys: &["alias.*"],
        meaning: "The id behind the alias of a family",
        witnesses: &[Declared, Observed],
        differs_by_surface: false,
        notes: &NEW_MODEL,
        topic: &["{name} + alias|default"],
        ..MODEL_IN_USE
    },
    Kind {
        keys: &["model.*.exists"],
        meaning: "It is in the release's list of models or, where none can be read, named. The id has no date",
        witnesses: &[Named, Declared],
        notes: &["{model}"],
        ..OF_MODEL
    },
    Kind {
        keys: &["model.*.default_effort"],
        meaning: "Its effort when none is set. A run shows the facts of the models behind aliases",
        ranking: Ranking::Efforts,
        notes: &[NEW_EFFORT],
        ..OF_MODEL
    },
    Kind {
        keys: &["model.*.max_output_tokens"],
        meaning: "Its usual cap on output",
        notes: &[OUTPUT_CAP],
        topic: OF_OUTPUT_CAP,
        ..OF_MODEL
    },
    Kind {
        keys: &["model.*.context_window"],
        meaning: "Its window, in tokens",
        varies_with: &[Login],
        notes: &["context + {model}|1m$"],
        ..OF_MODEL
    },
    Kind {
        keys: &["model.*.spawn_depth", "model.*.concurrent_subagents"],
        meaning: "The limit under this main model, where that decides it. One model is run of each kind that the catalog has",
        witnesses: &[Observed],
        ranking: Ranking::Numbers,
        ..OF_MODEL
    },
    Kind {
        keys: &["model.*.price"],
        meaning: "Dollars a million tokens: `{input, output}`",
        label: "list price",
        wording: Wording::Of(" a million tokens in/out"),
        weight: Weight::Cost,
        order: 6,
        ..OF_MODEL
    },
    Kind {
        keys: &["model.*.cache_price"],
        meaning: "Likewise for the cache: `{read, write}`",
        label: "cache price",
        wording: Wording::Of(" a million tokens read/written"),
        weight: Weight::Cost,
        order: 6,
        follows: Follows::Field("price"),
        ..OF_MODEL
    },
    Kind {
        keys: &[key::SPAWN_DEPTH],
        meaning: "How deep subagents may nest: a number or `unlimited`",
        label: "Nesting depth",
        wording: Wording::Lead("The depth to which subagents may nest goes"),
        notes: &["{subagents} + nest|depth|deep|their own + limit|level|default|now$"],
        topic: &["{subagents} + nest|depth|deep|their own", "agent + recurs"],
        ..LIMIT
    },
    Kind {
        keys: &[key::CONCURRENT],
        meaning: "How many may run at once",
        label: "Concurrent subagents",
        wording: Wording::Lead("The limit on concurrent subagents goes"),
        varies_with: &[Memory],
        notes: &["{subagents} + concurren|at once|at a time + cap$|limit"],
        topic: &["{subagents} + concurren|at once|at a time|parallel"],
        ..LIMIT
    },
    Kind {
        keys: &[key::PER_SESSION],
        meaning: "How many a session may start",
        label: "Subagents per session",
        wording: Wording::Lead("The limit on subagents per session goes"),
        notes: &["{subagents} + session + cap$|limit"],
        ..LIMIT
    },
    Kind {
        keys: &["env.*.exists"],
        meaning: "The release reads this variable or, if it is compiled, names it",
        witnesses: &[Named, Declared],
        ..Kind::PLAIN
    },
    Kind {
        keys: &["env.*.default"],
        meaning: "Its fallback, where that is a constant",
        witnesses: &[Declared],
        ..Kind::PLAIN
    },
    Kind {
        keys: &["env.*EFFORT*.reaches"],
        notes: &["{name}"],
        topic: &["{moved agents} + effort", "{subagents} + effort"],
        ..REACH
    },
    Kind {
        keys: &["env.*.reaches"],
        meaning: "The built-in agents that it moves",
        notes: &["{name}"],
        topic: &["{moved agents} + model", "{subagents} + model"],
        ..REACH
    },
    Kind {
        keys: &["setting.*.reaches"],
        meaning: "Who a setting in the user's own file moves on a first start in a terminal, `main` included",
        notes: &["{setting} + add|new$|no longer|now$|fix"],
        topic: &["{name}", "{name's topic} + no longer|per model|per-model|inherit|stays"],
        ..REACH
    },
    Kind {
        keys: &["flag.*.default"],
        meaning: "The fallback of a remote flag that sets a limit",
        witnesses: &[Declared],
        ..Kind::PLAIN
    },
    Kind {
        keys: &["skill.*.exists"],
        meaning: "The release comes with this skill",
        witnesses: &[Observed],
        ..Kind::PLAIN
    },
    Kind {
        keys: &[FEATURES],
        meaning: "`true` for a feature that the release lists as on by default",
        witnesses: &[Observed],
        ..Kind::PLAIN
    },
    Kind {
        keys: &["precedence.model"],
        meaning: "What decides a subagent's model, strongest first, out of `call`, `definition`, `env`, `setting` and `session`",
        notes: &[
            "{subagents}|{subagent variable} + model|{subagent variable}_model + preced|overrid|choose|parameter|specify",
        ],
        topic: &["{subagents}|{subagent variable}|agent + model|{subagent variable}_model"],
        ..PRECEDENCE
    },
    Kind {
        keys: &["precedence.effort"],
        meaning: "Likewise for its effort",
        notes: &["{subagents}|{subagent variable} + effort|{subagent variable}_effort + add|preced|overrid|parameter"],
        topic: &["{subagents}|{subagent variable}|agent + effort|{subagent variable}_effort"],
        ..PRECEDENCE
    },
    Kind {
        keys: &[key::SPAWNS_BY_DEFAULT],
        meaning: "Whether subagents are on by default. If not, the facts about them are with them switched on",
        wording: Wording::Switch(
            "Subagents are now on by default",
            "The release has subagents, but they are off by default",
        ),
        order: 0,
        notes: &["{subagents}|multi-agent + default|enabl"],
        ..SEEN
    },
    Kind {
        keys: &["tool.spawn.forks"],
        meaning: "Whether a subagent gets its parent's conversation when the call does not say",
        wording: Wording::Switch(
            "A subagent now gets a copy of its parent's whole conversation by default",
            "A subagent starts without its parent's conversation by default",
        ),
        notes: &["{subagents} + fork + default"],
        ..SEEN
    },
    Kind {
        keys: &["tool.spawn.name"],
        meaning: "The name of the tool that starts subagents",
        wording: Wording::Lead("The spawn tool is renamed"),
        weight: Weight::Agents,
        differs_by_surface: true,
        notes: &["{values} + renam"],
        ..SEEN
    },
    Kind {
        keys: &["tool.spawn.parameters"],
        meaning: "The names of its parameters",
        wording: Wording::ListOf("The spawn tool's input"),
        weight: Weight::Agents,
        varies_with: &[System],
        differs_by_surface: true,
        notes: &["{parameters} + agent tool|task tool + parameter|accept|input"],
        topic: &["{parameters} + agent|subagent|task tool"],
        ..SEEN
    },
    Kind {
        keys: &["tool.spawn.schema", "tool.spawn.description"],
        label: "tool text",
        notes: &[],
        topic: &["{subagents} + description|prompt$"],
        ..WORDED
    },
    Kind {
        keys: &["tool.*.parameters"],
        meaning: "The names of the parameters of one of the main conversation's tools",
        label: "input",
        wording: Wording::ListFor,
        weight: Weight::Tools,
        notes: &["{parameters} + {name}"],
        topic: &["{name}", "{difference's phrases} + parameter|tool"],
        ..OF_TOOL
    },
    Kind {
        keys: &["tool.*.schema", "tool.*.description"],
        meaning: "Length and digest of the schema of its input, and of what the model is told of it",
        label: "tool text",
        notes: &["{name} + tool + description|schema"],
        topic: &["{name} + tool"],
        ..OF_TOOL
    },
    Kind {
        keys: &["tool.*.default_timeout_ms"],
        meaning: "How long the model is told that a command may run, unless it asks for more",
        label: "usual timeout",
        ..TIMEOUT
    },
    Kind {
        keys: &["tool.*.max_timeout_ms"],
        meaning: "The most that it may ask for",
        label: "longest timeout",
        ..TIMEOUT
    },
    Kind {
        keys: &["tool.*.fork_model"],
        meaning: "The rule for the model of a skill with `context: fork`; absent if no skill runs as an agent",
        wording: Wording::Lead("The model of a skill with context: fork goes"),
        ranking: Ranking::Families,
        notes: &["skill + fork"],
        ..SEEN
    },
    Kind {
        keys: &["tool.*.fork_background"],
        meaning: "Whether such a skill runs in the background by default, in a terminal",
        wording: Wording::Switch(
            "A skill with context: fork now runs in the background, in a terminal",
            "A skill with context: fork runs in the foreground",
        ),
        notes: &["skill + fork + background|foreground + default"],
        ..SEEN
    },
];

pub const FEATURES: &str = "feature.*.enabled";
pub const VARIABLES: &str = "env.*.exists";
/// No reader finds them all, so a gap of this pattern is no failure.
pub const FALLBACKS: &str = "env.*.default";

/// Each product's agent that runs most often, so that what hits it leads a report, with what hits the main conversation.
pub const BUSIEST_AGENTS: [&str; 2] = ["Explore", "explorer"];
