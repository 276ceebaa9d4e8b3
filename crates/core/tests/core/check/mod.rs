mod compartments;
mod freshness;
mod health;
mod outcomes;
mod post;
mod pre;
mod tally;
