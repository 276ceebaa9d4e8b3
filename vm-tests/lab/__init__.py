"""Runs the scenarios on systemd-nspawn containers, in place of the nixosTest driver's VMs."""
