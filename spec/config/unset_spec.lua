local Sandbox = require("spec.support.sandbox")

describe("a connection's setting from a variable that is not set", function()
  local box = Sandbox.each()
  local CONFIG = [[
gateways:
  g:
    connection:
      type: postgres
      database: dw
      host: 127.0.0.1
      port: {{ env_var('PORT') }}
      password: "{{ env_var('DW_PASSWORD') }}"
]]

  before_each(function()
    box:write({ ["config.yaml"] = CONFIG, ["models/m.sql"] = "MODEL (name s.m, kind FULL);\nSELECT 1 AS a" })
  end)

  it("stops neither routes nor check", function()
    box:ok("routes")
    box:ok("check")
  end)

  it("stops a plan if it says which warehouse this is", function()
    box:fails("plan", "config.yaml:7", "the connection's port needs the environment variable PORT, which is not set")
  end)

  it("stops only what connects, if it is a secret", function()
    box.env.PORT = "1"
    box:ok("plan")
    for _, command in ipairs({ "apply --yes", "doctor" }) do
      box:fails(command, "config.yaml:8", "password needs the environment variable DW_PASSWORD")
    end
  end)
end)
