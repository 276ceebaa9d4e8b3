mod compartments;
mod freshness;
mod outcomes;
mod post;
mod pre;
