local Site = require("spec.engines.site")
local harness = require("spec.engines.harnesses.databricks")
local project = require("spec.support.cloud.project")

-- Any server with a certificate of its own will do: its refusal shows that it was trusted.
describe("Trino over TLS", function()
  local site = Site.each(harness)
  if not site then
    return
  end

  it("trusts the authority in REQUESTS_CA_BUNDLE, unless the connection names one", function()
    local box, authority = site.box, site.box.env.SSL_CERT_FILE
    project.write(site)
    box.env.SSL_CERT_FILE = nil
    local config = "gateways: {a: {connection: {type: trino, host: 127.0.0.1, port: %s, user: u, catalog: c}}}\n"
    box:write({ ["a/config.yaml"] = config:format(site.server.port) .. "model_defaults: {dialect: trino}\n" })
    box:fails(project.APPLY, "certificate")
    box.env.REQUESTS_CA_BUNDLE = authority
    box:fails(project.APPLY, "answered with HTTP 403")
    box.env.REQUESTS_CA_BUNDLE = "absent.pem"
    box:edit("a/config.yaml", "user: u", "user: u, cert: " .. authority):fails(project.APPLY, "answered with HTTP 403")
  end)
end)
