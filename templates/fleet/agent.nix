# Every host imports this.
{ lib, ... }:
{
  services.nixfleet-agent = {
    enable = true;
    url = "https://fleet.example.org";
    # The address of this repository.
    repoUrl = "https://example.org/me/fleet.git";
    # Copy the server's /var/lib/nixfleet-dashboard/enrolment-token here.
    tokenFile = lib.mkDefault "/var/lib/nixfleet-token";
  };
}
