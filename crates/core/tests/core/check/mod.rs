mod compartments;
mod freshness;
mod post;
mod pre;
