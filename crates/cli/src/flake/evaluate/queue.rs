//! Which evaluator takes which host.
//!
//! A pure evaluation can read nothing that it was not given at its start, so an evaluator cannot
//! ask for its next host. It gets a route instead, and is ended where that meets another's. Routes
//! run towards each other, so the work is shared evenly however long each host takes.

use std::collections::VecDeque;

/// A route is one argument of a program, and those are limited to 128 KiB.
const LONGEST_ROUTE: usize = 100;

/// Hosts go by their place in the list.
pub struct Queue<'a> {
    /// An evaluator sees one output of the flake.
    outputs: Vec<&'a str>,
    states: Vec<State>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Taken(Direction),
    /// It waits until it can have all the memory.
    Deferred,
    Done,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Direction {
    Up,
    Down,
}

pub struct Route {
    /// The host that is being evaluated.
    pub at: usize,
    ahead: VecDeque<usize>,
    direction: Direction,
}

impl Route {
    pub fn hosts(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.at).chain(self.ahead.iter().copied())
    }
}

impl<'a> Queue<'a> {
    pub fn new(outputs: Vec<&'a str>) -> Self {
        Self { states: vec![State::Waiting; outputs.len()], outputs }
    }

    /// A route for a new evaluator, through the longest stretch of waiting hosts.
    pub fn start(&mut self) -> Option<Route> {
        let waits = |at: usize| self.states[at] == State::Waiting;
        let all: Vec<_> = (0..self.states.len()).collect();
        let stretches =
            all.chunk_by(|&a, &b| waits(a) && waits(b) && self.outputs[a] == self.outputs[b]);
        let stretch = stretches.filter(|it| waits(it[0])).max_by_key(|it| it.len())?;

        let comes = |from: Option<usize>, direction: Direction| {
            from.and_then(|at| self.states.get(at)) == Some(&State::Taken(direction))
        };
        let (below, above) = (stretch[0].checked_sub(1), stretch.last().map(|it| it + 1));
        let (direction, mut ahead): (_, VecDeque<_>) = if !comes(below, Direction::Up) {
            (Direction::Up, stretch.iter().copied().collect())
        } else if !comes(above, Direction::Down) {
            (Direction::Down, stretch.iter().rev().copied().collect())
        } else {
            (Direction::Up, stretch[stretch.len() / 2..].iter().copied().collect())
        };
        ahead.truncate(LONGEST_ROUTE);
        let at = ahead.pop_front()?;
        self.states[at] = State::Taken(direction);
        Some(Route { at, ahead, direction })
    }

    /// Moves a route to its next host, unless it has none or another evaluator was there first.
    pub fn go_on(&mut self, route: &mut Route) -> bool {
        let next = route.ahead.pop_front().filter(|&at| self.states[at] == State::Waiting);
        if let Some(at) = next {
            self.states[at] = State::Taken(route.direction);
            route.at = at;
        }
        next.is_some()
    }

    pub fn finish(&mut self, host: usize) {
        self.states[host] = State::Done;
    }

    pub fn give_back(&mut self, host: usize) {
        self.states[host] = State::Waiting;
    }

    pub fn defer(&mut self, host: usize) {
        self.states[host] = State::Deferred;
    }

    /// Gives back the deferred hosts, and tells whether there were any.
    pub fn recall(&mut self) -> bool {
        let any = self.states.contains(&State::Deferred);
        for state in self.states.iter_mut().filter(|it| **it == State::Deferred) {
            *state = State::Waiting;
        }
        any
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(route: Option<Route>) -> Vec<usize> {
        route.unwrap().hosts().collect()
    }

    #[test]
    fn two_evaluators_share_the_hosts_however_unequal_their_pace() {
        let mut queue = Queue::new(vec!["a"; 6]);
        let (mut quick, mut slow) = (queue.start().unwrap(), queue.start().unwrap());
        assert_eq!((quick.at, slow.at), (0, 5));
        queue.finish(quick.at);
        while queue.go_on(&mut quick) {
            queue.finish(quick.at);
        }
        assert_eq!(quick.at, 4);
        queue.finish(slow.at);
        assert!(!queue.go_on(&mut slow));
        assert!(queue.start().is_none());
    }

    #[test]
    fn further_evaluators_start_in_the_middle() {
        let mut queue = Queue::new(vec!["a"; 20]);
        let starts = [(); 4].map(|()| queue.start().unwrap().at);
        assert_eq!(starts, [0, 19, 10, 9]);
    }

    #[test]
    fn a_route_keeps_to_one_output_and_to_a_length() {
        let mut queue = Queue::new(vec!["a", "b", "b", "b", "c", "c"]);
        assert_eq!(hosts(queue.start()), [1, 2, 3]);
        assert_eq!(hosts(Queue::new(vec!["a"; 500]).start()).len(), LONGEST_ROUTE);
    }

    #[test]
    fn a_deferred_host_waits_until_it_is_recalled() {
        let mut queue = Queue::new(vec!["a"]);
        let route = queue.start().unwrap();
        queue.defer(route.at);
        assert!(queue.start().is_none());
        assert!(queue.recall());
        assert_eq!(hosts(queue.start()), [0]);
        assert!(!queue.recall());
    }
}
