//! What a dashboard costs, and how fast it answers, with a simulated fleet.

use std::{
    collections::HashSet,
    fs,
    io::ErrorKind,
    thread::sleep,
    time::{Duration, Instant, SystemTime},
};

use nixfleet_core::{
    model::names::{CommandId, HostName},
    rollout::{MemberState, RolloutState},
};
use nixfleet_e2e::{CommandKind, LiveFeed, Request, Socket, json, wait_until};
use nixfleet_protocol::api::{CommandView, Page, RolloutSummary};
use tokio_tungstenite::tungstenite::Error;

use super::{
    report::Measure,
    site::Site,
    usage::{self, MB},
};

/// Long enough for a burst of registrations to be over, and for every back-off to be reset.
const SETTLE: Duration = Duration::from_secs(3);
const REQUESTS: usize = 1000;
const PINNED_REQUESTS: usize = 50;
const REQUEST_EVERY: Duration = Duration::from_millis(10);
const LONGEST_ROLLOUT: Duration = Duration::from_secs(600);

pub type Figures = Vec<(Measure, f64)>;

/// An idle fleet, with one client on the live feed.
pub fn steady(site: &Site, window: Duration) -> Figures {
    let pid = site.fleet.dashboard.pid();
    let mut browser = LiveFeed::open(&site.fleet.api).socket;
    bytes_received(&mut browser, SETTLE);

    let (began, cpu, written) = (Instant::now(), usage::cpu_time(pid), usage::bytes_written(pid));
    let received = bytes_received(&mut browser, window);
    let seconds = began.elapsed().as_secs_f64();
    let mut figures = vec![
        (Measure::Memory, usage::resident_mib(pid)),
        (Measure::Cpu, (usage::cpu_time(pid) - cpu).as_secs_f64() / seconds * 100.0),
        (Measure::DiskWrites, (usage::bytes_written(pid) - written) / MB / seconds),
        (Measure::BrowserTraffic, received as f64 / 1000.0 / seconds),
    ];
    site.assert_all_online();
    figures.extend([(Measure::DatabaseSize, database_mb(site)), history_page(site)]);
    figures
}

fn bytes_received(browser: &mut Socket, window: Duration) -> usize {
    let (began, mut bytes) = (Instant::now(), 0);
    while began.elapsed() < window {
        match browser.raw.read() {
            Ok(message) => bytes += message.len(),
            Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => panic!("the live feed broke: {error}"),
        }
    }
    bytes
}

fn database_mb(site: &Site) -> f64 {
    let files = fs::read_dir(site.fleet.dashboard.data_dir()).expect("the dashboard made it");
    let sizes = files.flatten().filter_map(|it| it.metadata().ok()).filter(|it| it.is_file());
    sizes.map(|it| it.len() as f64 / MB).sum()
}

/// What the page of a host asks for: its latest commands and transitions.
fn history_page(site: &Site) -> (Measure, f64) {
    let times = site.hosts.iter().take(100).map(|host| {
        let began = Instant::now();
        for history in ["commands", "log"] {
            site.fleet.api.get(&format!("/{history}?host={host}&limit=20")).expect(200);
        }
        began.elapsed()
    });
    (Measure::HistoryPage, percentile_ms(times.collect(), 50))
}

pub fn restart(site: &Site) -> Figures {
    sleep(SETTLE);
    let began = Instant::now();
    site.restart_dashboard(|| {});
    let seconds = began.elapsed().as_secs_f64();
    site.assert_all_online();
    vec![(Measure::Restart, seconds)]
}

/// One request after another, each on a new connection, while the earlier jobs report back.
pub fn latency(site: &Site) -> Figures {
    sleep(SETTLE);
    let ask = |command, count| -> (Vec<_>, Vec<_>) {
        let request = Request { force: true, ..Request::new(command) };
        site.hosts.iter().take(count).map(|host| time_request(site, host, &request)).unzip()
    };
    let (_, pinned) = ask(CommandKind::Pull, PINNED_REQUESTS);
    await_idle(site);
    let (ids, times) = ask(CommandKind::Test, REQUESTS);

    // An agent has each of these commands, so the history must have them too.
    site.restart_dashboard(|| {});
    let stored: HashSet<_> = newest_commands(site).map(|view| view.summary.id).collect();
    await_idle(site);
    vec![
        (Measure::LatencyMedian, percentile_ms(times.clone(), 50)),
        (Measure::LatencyP99, percentile_ms(times, 99)),
        (Measure::PinnedLatencyMedian, percentile_ms(pinned, 50)),
        (Measure::CommandsLost, ids.iter().filter(|id| !stored.contains(*id)).count() as f64),
    ]
}

fn time_request(site: &Site, host: &HostName, request: &Request) -> (CommandId, Duration) {
    sleep(REQUEST_EVERY);
    let asked = SystemTime::now();
    let view: CommandView = site.fleet.api.request(host.as_str(), request).expect(202).json();
    let arrived = site.arrival(&view.summary.id);
    (view.summary.id, arrived.duration_since(asked).expect("the clock was not set back"))
}

fn await_idle(site: &Site) {
    wait_until("every command to end", || newest_commands(site).all(|it| it.summary.is_final));
}

fn newest_commands(site: &Site) -> impl Iterator<Item = CommandView> {
    let page = site.fleet.api.get(&format!("/commands?limit={REQUESTS}")).expect(200);
    page.json::<Page<CommandView>>().items.into_iter()
}

/// A new commit to every host, a tenth of them at once. Each job takes about a second.
pub fn rollout(site: &Site) -> Figures {
    let (api, pid, hosts) = (&site.fleet.api, site.fleet.dashboard.pid(), site.hosts.len());
    site.fleet.repo.bump();
    usage::forget_peak(pid);
    let (began, cpu) = (Instant::now(), usage::cpu_time(pid));
    let at_once = hosts.div_ceil(10);
    let plan = json!({ "hosts": ["*"], "wave_size": hosts, "max_parallel": at_once });
    api.post("/rollouts", &plan).expect(201);
    let rollout = loop {
        sleep(Duration::from_millis(100));
        let newest = api.get("/rollouts?limit=1").json::<Page<RolloutSummary>>().items.remove(0);
        if newest.state != RolloutState::Running || began.elapsed() > LONGEST_ROLLOUT {
            break newest;
        }
    };
    let figures = vec![
        (Measure::RolloutTime, began.elapsed().as_secs_f64()),
        (Measure::RolloutCpu, (usage::cpu_time(pid) - cpu).as_secs_f64() * 1000.0 / hosts as f64),
        (Measure::RolloutMemory, usage::peak_resident_mib(pid)),
    ];
    let passed = rollout.counts.get(&MemberState::Passed).map(|&it| it as usize);
    assert_eq!(passed, Some(hosts), "every host passes: {rollout:?}");
    figures
}

/// By the nearest rank.
fn percentile_ms(mut times: Vec<Duration>, percent: usize) -> f64 {
    times.sort_unstable();
    times[(times.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0
}
