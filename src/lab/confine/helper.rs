//! The helper process: sets the sandbox up, starts the program, and ends its whole tree.

use super::{Launch, Mechanism};
use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub mechanism: Mechanism,
    pub launch: Launch,
    pub port: u16,
}

/// Carries out an order and returns the exit status. Must run before any thread is started.
pub fn serve(order: &str) -> Result<i32> {
    let Order { mechanism, mut launch, port } = serde_json::from_str(order)?;
    close_inherited_files();
    match mechanism {
        #[cfg(target_os = "linux")]
        Mechanism::Namespaces => {
            if let Some(status) = super::namespaces::enter(&launch, port)? {
                return Ok(status);
            }
        }
        #[cfg(target_os = "linux")]
        Mechanism::Landlock => {}
        Mechanism::Seatbelt => launch.command = super::seatbelt::wrap(&launch, port),
        Mechanism::Unconfined => {}
        #[cfg(not(target_os = "linux"))]
        _ => anyhow::bail!("only Linux has it"),
    }
    let restrict = {
        #[cfg(target_os = "linux")]
        let restrictions = (mechanism == Mechanism::Landlock)
            .then(|| super::landlocked::Restrictions::new(&launch, port))
            .transpose()?;
        #[cfg(target_os = "linux")]
        let mut restrictions = restrictions;
        move || -> Result<()> {
            // A session of its own: no controlling terminal, and one group to kill.
            rustix::process::setsid()
                .or_else(|error| if error == rustix::io::Errno::PERM { Ok(Pid::INIT) } else { Err(error) })?;
            #[cfg(target_os = "linux")]
            restrictions.take().map(super::landlocked::Restrictions::apply).transpose()?;
            Ok(())
        }
    };
    supervise(&launch, restrict)
}

/// Files that the user's shell left open would reach past any sandbox.
fn close_inherited_files() {
    let open: Vec<i32> = std::fs::read_dir("/dev/fd")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    for file in open.into_iter().filter(|file| *file > 2) {
        // SAFETY: nothing in this process owns a descriptor above standard error yet.
        unsafe { libc::close(file) };
    }
}

/// Not `io::copy`, whose `splice` would keep the pipe locked while it waits.
fn pass_on(input: &mut impl Write) {
    let mut lines = std::io::stdin().lines().map_while(Result::ok);
    let _ = lines.try_for_each(|line| writeln!(input, "{line}"));
}

fn supervise(launch: &Launch, mut restrict: impl FnMut() -> Result<()> + Send + Sync + 'static) -> Result<i32> {
    let Some((program, arguments)) = launch.command.split_first() else { return restrict().map(|()| 0) };
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let input = match launch {
        Launch { terminal: true, .. } => std::io::stdout().as_fd().try_clone_to_owned()?.into(),
        Launch { takes_input: true, .. } => Stdio::piped(),
        _ => Stdio::null(),
    };
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(&launch.variables).current_dir(&launch.folder).stdin(input);
    // SAFETY: this process has one thread, so the child may do anything before it executes.
    unsafe { command.pre_exec(move || restrict().map_err(std::io::Error::other)) };
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    let group = Pid::from_child(&child);
    let end_tree = move || rustix::process::kill_process_group(group, Signal::KILL).unwrap_or_default();
    let input = child.stdin.take();
    std::thread::spawn(move || {
        if let Some(mut input) = input {
            pass_on(&mut input);
        }
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        end_tree();
    });
    let status = child.wait()?;
    end_tree();
    // The first process of a namespace takes the rest with it; any other waits for them.
    while std::process::id() != 1 && rustix::process::waitpgid(group, WaitOptions::empty()).is_ok() {}
    Ok(status.code().unwrap_or(1))
}
