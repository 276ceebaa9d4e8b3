//! A real dashboard, with simulated agents in a process of their own.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, SystemTime},
};

use nixfleet_core::model::names::{CommandId, HostName};
use nixfleet_e2e::{Dashboard, Fleet, PATIENCE};

pub struct Site {
    pub fleet: Fleet,
    pub hosts: Vec<HostName>,
    agents: Child,
    /// The lines that the agents print.
    news: Receiver<String>,
}

impl Site {
    pub fn start(count: usize) -> Self {
        let fleet = Fleet::builder().start();
        let token_file = fleet.sandbox.write("sim-token", Dashboard::ENROLMENT_TOKEN);
        let mut agents = fleet
            .sandbox
            .command(env::current_exe().expect("this program has a path"))
            .args(["agents", "--trace", "--job-time", "1s", "--url", &fleet.dashboard.url()])
            .args(["--count", &count.to_string(), "--commit", fleet.repo.head().as_str()])
            .arg("--token-file")
            .arg(token_file)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .expect("this program can start itself");
        let lines = BufReader::new(agents.stdout.take().expect("it was piped")).lines();
        let (sender, news) = mpsc::channel();
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));

        let mut site = Self { fleet, hosts: Vec::new(), agents, news };
        site.await_line(|line| line.ends_with(" connected").then_some(()));
        site.hosts = site.fleet.api.hosts().into_iter().map(|host| host.name).collect();
        assert_eq!(site.hosts.len(), count, "every simulated host has enrolled");
        site
    }

    /// `kill -9`, then `meanwhile`, then a start. Returns once every agent has registered again.
    pub fn restart_dashboard(&self, meanwhile: impl FnOnce()) {
        self.news.try_iter().for_each(drop);
        self.fleet.dashboard.kill();
        meanwhile();
        self.fleet.dashboard.start();
        self.await_line(|line| line.ends_with(" connected").then_some(()));
    }

    pub fn assert_all_online(&self) {
        let online = self.fleet.api.hosts().iter().filter(|host| host.online).count();
        assert_eq!(online, self.hosts.len(), "the dashboard sees every host online");
    }

    /// When a command reached its agent.
    pub fn arrival(&self, id: &CommandId) -> SystemTime {
        let prefix = format!("command {id} ");
        let micros = self.await_line(|line| line.strip_prefix(&prefix)?.parse().ok());
        SystemTime::UNIX_EPOCH + Duration::from_micros(micros)
    }

    fn await_line<T>(&self, pick: impl Fn(&str) -> Option<T>) -> T {
        let lines = std::iter::from_fn(|| self.news.recv_timeout(PATIENCE).ok());
        lines.filter_map(|line| pick(&line)).next().expect("the simulated agents answer")
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.agents.kill();
        let _ = self.agents.wait();
    }
}
