//! Landlock for files and TCP, with seccomp for what Landlock does not cover.

use super::{DEVICES, Launch};
use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope, path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// Calls that are newer than the libc crate, and have one number on every architecture.
const FCHMODAT2: i64 = 452;
const SETXATTRAT: i64 = 463;
const REMOVEXATTRAT: i64 = 466;

pub struct Restrictions {
    rules: RulesetCreated,
    filters: [BpfProgram; 2],
}

impl Restrictions {
    pub fn new(launch: &Launch, port: u16) -> Result<Self> {
        let abi = ABI::V4;
        let rules = Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_all(abi))
            .and_then(|rules| rules.handle_access(AccessNet::from_all(abi)))
            .context("it needs Landlock with network rules, from Linux 6.7")?
            .set_compatibility(CompatLevel::BestEffort)
            .scope(Scope::from_all(ABI::V6))?
            .create()?
            .add_rules(path_beneath_rules(&launch.readable, AccessFs::from_read(abi)))?
            // Older Bun lists every folder above its own, and drops its environment if it cannot. Landlock
            // cannot grant a folder without what is beneath it.
            .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(["/proc"], AccessFs::ReadFile | AccessFs::ReadDir))?
            .add_rules(path_beneath_rules(
                &launch.writable,
                AccessFs::from_all(abi) & !(AccessFs::MakeBlock | AccessFs::MakeChar),
            ))?
            .add_rules(path_beneath_rules(DEVICES, AccessFs::ReadFile | AccessFs::WriteFile))?
            .add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
        Ok(Self { rules, filters: [refused()?, ignored()?] })
    }

    pub fn apply(self) -> Result<()> {
        // Only root has any to give up.
        let none = rustix::thread::CapabilitySet::empty();
        rustix::thread::set_capabilities(
            None,
            rustix::thread::CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?;
        self.rules.restrict_self()?;
        Ok(self.filters.iter().try_for_each(|filter| seccompiler::apply_filter(filter))?)
    }
}

fn when(conditions: &[(u8, SeccompCmpOp, i32)]) -> Result<SeccompRule> {
    let condition = |(argument, operator, value): &(u8, SeccompCmpOp, i32)| {
        SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, operator.clone(), *value as u64)
    };
    Ok(SeccompRule::new(conditions.iter().map(condition).collect::<Result<_, _>>()?)?)
}

fn filter(calls: impl IntoIterator<Item = (i64, Vec<SeccompRule>)>, errno: i32) -> Result<BpfProgram> {
    let architecture = std::env::consts::ARCH.try_into()?;
    Ok(SeccompFilter::new(
        calls.into_iter().collect(),
        SeccompAction::Allow,
        SeccompAction::Errno(errno as u32),
        architecture,
    )?
    .try_into()?)
}

/// Every way to the network but a plain TCP connect, which Landlock checks.
fn refused() -> Result<BpfProgram> {
    use SeccompCmpOp::{MaskedEq, Ne};
    let has_bit = |argument, bit: i32| when(&[(argument, MaskedEq(bit as u64), bit)]);
    let not_a_stream = || [2, 4, 8].map(|bit| has_bit(1, bit)).into_iter().collect::<Result<Vec<_>>>();
    let mut not_tcp = not_a_stream()?;
    not_tcp.push(when(&[(0, Ne, libc::AF_INET)])?);
    not_tcp.push(when(&[(2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)])?);
    let conditional = [
        (libc::SYS_socket, not_tcp),
        (libc::SYS_socketpair, not_a_stream()?),
        (libc::SYS_sendto, vec![has_bit(3, libc::MSG_FASTOPEN)?]),
        (libc::SYS_sendmsg, vec![has_bit(2, libc::MSG_FASTOPEN)?]),
        (libc::SYS_sendmmsg, vec![has_bit(3, libc::MSG_FASTOPEN)?]),
    ];
    let always = [
        libc::SYS_listen,
        libc::SYS_io_uring_setup,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
        libc::SYS_shmat,
    ];
    filter(conditional.into_iter().chain(always.map(|call| (call, Vec::new()))), libc::EACCES)
}

/// Calls that do nothing and report success, since releases make them in ordinary work: leaving
/// the process group that is to be killed, and changing metadata, which Landlock lets through.
fn ignored() -> Result<BpfProgram> {
    let mut calls = vec![
        libc::SYS_setsid,
        libc::SYS_setpgid,
        libc::SYS_fchmod,
        libc::SYS_fchmodat,
        FCHMODAT2,
        libc::SYS_fchown,
        libc::SYS_fchownat,
        libc::SYS_utimensat,
        libc::SYS_setxattr,
        libc::SYS_lsetxattr,
        libc::SYS_fsetxattr,
        SETXATTRAT,
        libc::SYS_removexattr,
        libc::SYS_lremovexattr,
        libc::SYS_fremovexattr,
        REMOVEXATTRAT,
    ];
    #[cfg(target_arch = "x86_64")]
    calls.extend([
        libc::SYS_chmod,
        libc::SYS_chown,
        libc::SYS_lchown,
        libc::SYS_utime,
        libc::SYS_utimes,
        libc::SYS_futimesat,
    ]);
    calls.sort_unstable();
    filter(calls.into_iter().map(|call| (call, Vec::new())), 0)
}
