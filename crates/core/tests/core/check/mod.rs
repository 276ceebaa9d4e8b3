mod compartments;
mod freshness;
mod health;
mod manifests;
mod outcomes;
mod post;
mod pre;
mod tally;
