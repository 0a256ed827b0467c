//! A confined program, seen from outside.

use super::{Launch, Mechanism};
use anyhow::{Context, Result, ensure};
use std::io::{Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Dropping it ends the program and everything that it started.
pub struct Running {
    child: Child,
    pub output: Option<Box<dyn Read + Send>>,
    pub errors: Option<Box<dyn Read + Send>>,
    #[cfg(unix)]
    lifeline: std::os::unix::net::UnixStream,
}

impl Running {
    #[cfg(unix)]
    pub(super) fn start(
        helper: &Path,
        mechanism: Mechanism,
        launch: Launch,
        listener: TcpListener,
    ) -> Result<(Self, TcpListener)> {
        use std::os::unix::process::CommandExt;
        let (lifeline, far_end) = std::os::unix::net::UnixStream::pair()?;
        let terminal = launch.terminal.then(open_terminal).transpose().context("cannot open a terminal")?;
        let (screen, stdout) =
            terminal.map_or((None, Stdio::piped()), |(screen, device)| (Some(screen), device.into()));
        let order = super::helper::Order { mechanism, launch, port: listener.local_addr()?.port() };
        let mut child = Command::new(helper)
            .args([super::HELPER_ARGUMENT, &serde_json::to_string(&order)?])
            .env_clear()
            // Ctrl-C is for agentdiff, which then ends the run in good order.
            .process_group(0)
            .stdin(std::os::fd::OwnedFd::from(far_end))
            .stdout(stdout)
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot start the sandbox helper")?;
        let output = screen.map(boxed).or_else(|| child.stdout.take().map(boxed));
        #[allow(unused_mut)]
        let mut running = Self { output, errors: child.stderr.take().map(boxed), child, lifeline };
        #[cfg(target_os = "linux")]
        if mechanism == Mechanism::Namespaces {
            return match super::namespaces::receive_listener(&running.lifeline) {
                Ok(inside) => Ok((running, inside)),
                Err(why) => Err(running.finish().err().unwrap_or(why)),
            };
        }
        Ok((running, listener))
    }

    #[cfg(not(unix))]
    pub(super) fn start(
        _: &Path,
        mechanism: Mechanism,
        launch: Launch,
        listener: TcpListener,
    ) -> Result<(Self, TcpListener)> {
        ensure!(mechanism == Mechanism::Unconfined, "this system has no such sandbox");
        ensure!(!launch.terminal, "a terminal cannot be given to the release on this system");
        let (program, arguments) = launch.command.split_first().context("nothing to run")?;
        let mut child = Command::new(program)
            .args(arguments)
            .env_clear()
            .envs(&launch.variables)
            .current_dir(&launch.folder)
            .stdin(if launch.takes_input { Stdio::piped() } else { Stdio::null() })
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        Ok((Self { output: child.stdout.take().map(boxed), errors: child.stderr.take().map(boxed), child }, listener))
    }

    /// Gives the program whole lines of input. The helper passes on what comes over its lifeline.
    pub fn write(&mut self, lines: &[u8]) -> std::io::Result<()> {
        #[cfg(unix)]
        return self.lifeline.write_all(lines);
        #[cfg(not(unix))]
        self.child.stdin.as_mut().map_or(Ok(()), |input| input.write_all(lines))
    }

    /// Waits for the end, and fails with what was printed unless that was a success.
    pub(super) fn finish(&mut self) -> Result<()> {
        let mut message = String::new();
        if let Some(errors) = &mut self.errors {
            errors.read_to_string(&mut message)?;
        }
        ensure!(self.child.wait()?.success(), "{}", message.trim());
        Ok(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        #[cfg(unix)]
        let _ = self.lifeline.shutdown(std::net::Shutdown::Both);
        #[cfg(not(unix))]
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &self.child.id().to_string()]).output();
        let _ = self.child.wait();
    }
}

fn boxed(stream: impl Read + Send + 'static) -> Box<dyn Read + Send> {
    Box::new(stream)
}

/// The side that shows the screen, and the device that the program uses.
#[cfg(unix)]
fn open_terminal() -> Result<(std::fs::File, std::os::fd::OwnedFd)> {
    use rustix::fs::{Mode, OFlags, open};
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let screen = open("/dev/ptmx", flags, Mode::empty())?;
    rustix::pty::grantpt(&screen)?;
    rustix::pty::unlockpt(&screen)?;
    let device = open(rustix::pty::ptsname(&screen, Vec::new())?, flags, Mode::empty())?;
    rustix::termios::tcsetwinsize(
        &device,
        rustix::termios::Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 },
    )?;
    Ok((screen.into(), device))
}
