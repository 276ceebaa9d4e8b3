//! The first hour: the demo, wrong settings and the doctor.

mod demo;
mod doctor;
mod misconfiguration;
mod package;
