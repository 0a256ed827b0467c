//! Linux namespaces: a new root with a few read-only paths, and a network with only loopback.

use super::{DEVICES, Launch};
use anyhow::{Context, Result, ensure};
use rustix::mount::{
    MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change, unmount,
};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use rustix::process::{Pid, WaitOptions};
use rustix::thread::UnshareFlags;
use std::fs;
use std::io::{Error, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{TcpListener, UdpSocket};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;

/// Not root inside, so the program starts with no capabilities.
const USER_INSIDE: u32 = 1000;
const HOST_ROOT: &str = "/.host";

/// Returns nothing in the first process of the new namespaces, and its exit status outside.
pub fn enter(launch: &Launch, port: u16) -> Result<Option<i32>> {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let flags = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWIPC;
    // SAFETY: the process has one thread, and the table of open files is not among the flags.
    unsafe { rustix::thread::unshare_unsafe(flags) }.context("user namespaces are forbidden")?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{USER_INSIDE} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{USER_INSIDE} {group} 1"))?;
    raise_loopback().context("cannot start the loopback interface")?;
    // SAFETY: the process has one thread.
    let first = unsafe { libc::fork() };
    ensure!(first >= 0, Error::last_os_error());
    if let Some(first) = Pid::from_raw(first) {
        let status = rustix::process::waitpid(Some(first), WaitOptions::empty())?;
        return Ok(Some(status.and_then(|(_, status)| status.exit_status()).unwrap_or(1)));
    }
    build_root(launch).context("cannot build the file system")?;
    rustix::thread::set_no_new_privs(true)?;
    send_listener(&TcpListener::bind(("127.0.0.1", port))?)?;
    Ok(None)
}

fn raise_loopback() -> std::io::Result<()> {
    let socket = UdpSocket::bind(("0.0.0.0", 0))?;
    // SAFETY: all zeroes is a valid ifreq, and the ioctl reads only that struct.
    let status = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    if status == 0 { Ok(()) } else { Err(Error::last_os_error()) }
}

fn build_root(launch: &Launch) -> Result<()> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    // Any folder serves as the new root's mount point: after the pivot it shows its own contents again.
    let root = &launch.folder;
    mount("tmpfs", root, "tmpfs", MountFlags::NOSUID, None)?;
    let links: Vec<_> = launch.readable.iter().map(fs::canonicalize).collect::<Result<_, _>>()?;
    fs::create_dir(inside(root, HOST_ROOT))?;
    rustix::process::pivot_root(root, inside(root, HOST_ROOT))?;
    std::env::set_current_dir("/")?;
    for (path, real) in launch.readable.iter().zip(&links) {
        bind(real, path, false)?;
    }
    for path in launch.writable.iter().map(AsRef::as_ref).chain(DEVICES.map(Path::new)) {
        bind(path, path, true)?;
    }
    for (folder, place) in &launch.mounts {
        bind(folder, place, false)?;
    }
    fs::create_dir_all("/proc")?;
    mount(
        "proc",
        "/proc",
        "proc",
        MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC,
        None,
    )?;
    std::os::unix::fs::symlink("/proc/self/fd", "/dev/fd")?;
    unmount(HOST_ROOT, UnmountFlags::DETACH)?;
    // Some releases ignore TMPDIR. This /tmp is part of the new root, which is in memory.
    fs::create_dir_all("/tmp")?;
    mount_bind_recursive("/tmp", "/tmp")?;
    make_read_only(Path::new("/"), 0)
}

fn inside(root: &Path, path: impl AsRef<Path>) -> std::path::PathBuf {
    root.join(path.as_ref().strip_prefix("/").unwrap_or(path.as_ref()))
}

fn bind(source: &Path, target: &Path, writable: bool) -> Result<()> {
    let source = inside(Path::new(HOST_ROOT), source);
    if source.is_dir() {
        fs::create_dir_all(target)?;
    } else if !target.exists() {
        fs::create_dir_all(target.parent().unwrap_or(target))?;
        fs::File::create(target)?;
    }
    mount_bind_recursive(&source, target).with_context(|| target.display().to_string())?;
    if writable { Ok(()) } else { make_read_only(target, libc::AT_RECURSIVE) }
}

fn make_read_only(target: &Path, flags: i32) -> Result<()> {
    let path = std::ffi::CString::new(target.as_os_str().as_encoded_bytes())?;
    let attributes = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: the path and the attributes outlive the call, and the size is that of the attributes.
    let status = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            &attributes,
            size_of_val(&attributes),
        )
    };
    ensure!(status == 0, Error::last_os_error());
    Ok(())
}

/// A socket keeps its namespace, so agentdiff can serve from outside on one that was made inside.
fn send_listener(listener: &TcpListener) -> Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let (files, mut control) = ([listener.as_fd()], SendAncillaryBuffer::new(&mut space));
    control.push(SendAncillaryMessage::ScmRights(&files));
    rustix::net::sendmsg(std::io::stdin(), &[IoSlice::new(b"L")], &mut control, SendFlags::empty())?;
    Ok(())
}

pub fn receive_listener(lifeline: impl AsFd) -> Result<TcpListener> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(lifeline, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let listener = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    Ok(listener.context("the sandbox helper ended early")?.into())
}
