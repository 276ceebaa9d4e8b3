# After the first switch, `sudo nixfleet-admin login-link` lets you in.
{ config, ... }:
{
  services.nixfleet-dashboard = {
    enable = true;
    inherit (config.services.nixfleet-agent) repoUrl;
    nginx.enable = true;
    nginx.hostName = "fleet.example.org";
    openFirewall = true;
  };

  # The agent on this host reads the token where the dashboard makes it.
  services.nixfleet-agent.tokenFile = "/var/lib/nixfleet-dashboard/enrolment-token";

  security.acme = {
    acceptTerms = true;
    defaults.email = "admin@example.org";
  };
}
