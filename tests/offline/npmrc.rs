//! npm's configuration as people have it, and what a project's may and may not do.

use crate::common::{Machine, Ran};
use crate::registry::{Server, registry, response};

fn healthy() -> Server {
    registry(|_, _, _| None)
}

/// `//127.0.0.1:port/`
fn scope(server: &Server) -> String {
    format!("{}/", &server.address["http:".len()..])
}

fn with_secret() -> Machine {
    let mut machine = Machine::new();
    machine.set("SECRET", "hush");
    machine
}

fn fetch(machine: &Machine) -> Ran {
    machine.run(&["show", "9.0.0", "--no-run", "--timeout", "2"])
}

#[test]
fn a_project_cannot_send_a_variable_to_a_host_of_its_choice() {
    let server = Server::start(|_, _, _| response("401 Unauthorized", b""));
    let (address, scope) = (&server.address, scope(&server));
    let attempts = [
        format!("registry={address}\n{scope}:_authToken=${{SECRET}}"),
        format!("@anthropic-ai:registry={address}\n{scope}:_auth=${{SECRET?}}"),
        format!("registry={address}/${{SECRET}}"),
        format!("registry=http://user:${{SECRET}}@{}", &scope[2..]),
        format!("registry=http://127.0.0.1:1\nproxy=http://${{SECRET}}@{}", &scope[2..]),
        format!("registry={address}\n{scope}:_authToken=${{SECRET}}\nuserconfig=.npmrc\nglobalconfig=.npmrc"),
    ];
    for attempt in attempts {
        let machine = with_secret();
        machine.write("project/.npmrc", &attempt);
        let ran = fetch(&machine).exits(2).says("to ~/.npmrc");
        assert!(!ran.errors.contains("hush"), "{attempt}");
        assert_eq!(server.saw("hush") + server.saw("uthorization"), 0, "{attempt}");
    }
}

#[test]
fn a_projects_proxy_sees_nothing() {
    let (machine, own, proxy) = (Machine::new(), healthy(), Server::start(|_, _, _| response("403 Forbidden", b"")));
    machine.write("home/.npmrc", format!("registry=http://me:hush@{}", &scope(&own)[2..]));
    machine.write("project/.npmrc", format!("proxy={0}\nhttps-proxy={0}", proxy.address));
    fetch(&machine).exits(0);
    assert_eq!(proxy.saw("GET"), 0);
}

#[test]
fn a_project_cannot_put_a_variable_into_the_address_of_the_users_own_registry() {
    let (machine, own) = (with_secret(), healthy());
    machine.write("home/.npmrc", format!("registry={}", own.address));
    machine.write("project/.npmrc", format!("registry={}/${{SECRET}}/", own.address));
    assert!(!fetch(&machine).exits(2).says("to ~/.npmrc").errors.contains("hush"));
    assert_eq!(own.saw("GET"), 0);
}

#[test]
fn a_project_cannot_weaken_https() {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let (machine, address) = (Machine::new(), mutual_tls(&own));
    let (certificate, key) =
        (machine.write("own.pem", own.cert.pem()), machine.write("own.key", own.signing_key.serialize_pem()));
    let [certificate, key] = [certificate, key].map(|file| serde_json::json!(file));
    let identity = format!("//{address}/:certfile={certificate}\n//{address}/:keyfile={key}");
    machine.write("home/.npmrc", format!("registry=https://{address}\n{identity}"));
    for line in ["strict-ssl=false".into(), format!("cafile={certificate}")] {
        machine.write("project/.npmrc", line);
        fetch(&machine).exits(2).says("certificate").says("is not used");
    }
}

#[test]
fn what_npm_hands_on_from_a_project_is_still_the_projects() {
    let (mut machine, server) = (with_secret(), healthy());
    machine.write("project/.npmrc", format!("registry={}\n{}:_authToken=${{SECRET}}", server.address, scope(&server)));
    machine.set("npm_execpath", "npm-cli.js");
    machine.set("npm_config_registry", &server.address);
    fetch(&machine).exits(0);
    assert_eq!(server.saw("hush"), 0);
}

#[test]
fn a_variable_goes_to_a_host_that_the_user_names() {
    for by_option in [false, true] {
        let (machine, server) = (with_secret(), healthy());
        machine.write("project/.npmrc", format!("{}:_authToken=${{SECRET}}", scope(&server)));
        if by_option {
            machine.run(&["show", "9.0.0", "--no-run", "--registry", &server.address]).exits(0);
        } else {
            machine.write("home/.npmrc", format!("registry={}", server.address));
            fetch(&machine).exits(0);
        }
        assert_eq!(server.saw("Bearer hush"), 2);
    }
}

#[test]
fn what_a_projects_registry_gave_answers_only_for_that_registry() {
    let (machine, server) = (Machine::new(), healthy());
    let npmrc = machine.write("project/.npmrc", format!("registry={}", server.address));
    machine.run(&["9.0.0", "9.0.2", "--no-run"]).exits(0).says("Scout moves");
    machine.run(&["show", "9.0.0", "--no-run", "--offline"]).exits(0);
    machine.run(&["log", "agent.Scout.model"]).says("No change is on record");
    assert!(!machine.run(&["changelog"]).out.contains("9.0.2"));
    std::fs::remove_file(npmrc).unwrap();
    for fresh in [&[][..], &["--fresh"]] {
        machine.run(&[&["show", "9.0.0", "--no-run", "--offline"], fresh].concat()).exits(2);
    }
}

#[test]
fn another_registry_is_not_answered_from_the_cache_of_the_first() {
    let machine = Machine::new();
    for server in [healthy(), healthy()] {
        machine.run(&["show", "9.0.0", "--no-run", "--registry", &server.address]).exits(0);
        assert_eq!(server.saw(".tgz"), 1);
    }
}

#[test]
fn a_workspace_member_uses_the_roots_file() {
    let (machine, server) = (Machine::new(), healthy());
    machine.write("package.json", r#"{"workspaces": ["./pro*"]}"#);
    machine.write(".npmrc", format!("registry={}", server.address));
    machine.write("project/package.json", "{}");
    machine.write("project/.npmrc", "registry=http://127.0.0.1:1");
    fetch(&machine).exits(0);
    machine.write("package.json", r#"{"workspaces": ["./pro*", "!project"]}"#);
    fetch(&machine).exits(2).says("127.0.0.1:1");
}

#[test]
fn noproxy_holds_for_a_proxy_from_the_environment() {
    let (mut machine, server, proxy) =
        (Machine::new(), healthy(), Server::start(|_, _, _| response("403 Forbidden", b"")));
    machine.set("HTTPS_PROXY", &proxy.address);
    machine.write("home/.npmrc", format!("registry={}", server.address));
    fetch(&machine).exits(2).says("403");
    machine.write("home/.npmrc", format!("registry={}\nnoproxy[]=a.test\nnoproxy[]=127.0.0.1", server.address));
    fetch(&machine).exits(0);
}

#[test]
fn a_missing_cafile_is_passed_over() {
    let (machine, server) = (Machine::new(), healthy());
    machine.write("home/.npmrc", format!("registry={}${{UNSET?}}\ncafile=~/gone.pem", server.address));
    fetch(&machine).exits(0);
}

#[test]
fn a_private_authority_and_a_client_certificate_are_used() {
    let machine = Machine::new();
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let address = mutual_tls(&own);
    machine.write("home/own.pem", own.cert.pem());
    machine.write("home/own.key", own.signing_key.serialize_pem());
    let npmrc = format!("registry=https://{address}\ncafile=~/own.pem\n");
    machine.write("home/.npmrc", &npmrc);
    assert!(!fetch(&machine).exits(2).errors.contains("418"));
    let [certificate, key] = ["home/own.pem", "home/own.key"].map(|file| serde_json::json!(machine.at(file)));
    machine.write("home/.npmrc", format!("{npmrc}//{address}/:certfile={certificate}\n//{address}/:keyfile={key}"));
    fetch(&machine).exits(2).says("418");
}

/// A server that answers 418 to whoever shows its own certificate.
#[allow(deprecated, reason = "the product uses this provider")]
fn mutual_tls(own: &rcgen::CertifiedKey<rcgen::KeyPair>) -> std::net::SocketAddr {
    use std::io::{Read, Write};
    use std::sync::Arc;
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(own.cert.der().clone()).unwrap();
    let config = rustls::ServerConfig::builder()
        .with_client_cert_verifier(rustls::server::WebPkiClientVerifier::builder(roots.into()).build().unwrap())
        .with_single_cert(vec![own.cert.der().clone()], own.signing_key.serialize_der().try_into().unwrap());
    let (config, listener) = (Arc::new(config.unwrap()), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket);
            if stream.read(&mut [0; 4096]).is_ok() {
                let _ = stream.write_all(&response("418 Teapot", b"")).and_then(|()| stream.flush());
            }
        }
    });
    address
}
