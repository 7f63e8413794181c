local Sandbox = require("spec.support.sandbox")
local registry = require("vlroute.cli.registry")

-- Each prints what its shell offers at the end of $LINE.
local DRIVERS = {
  bash = [[
    source ./written
    read -ra COMP_WORDS <<<"$LINE"
    [ "${LINE: -1}" != " " ] || COMP_WORDS+=("")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _vlroute
    printf '%s\n' "${COMPREPLY[@]}"]],
  fish = [[source ./written; complete --do-complete "$LINE" | cut -f1]],
  -- zsh completes only on a terminal. This one writes down what is offered, then leaves.
  zsh = [[
    cp written _vlroute
    cat >.zshrc <<'RC'
      fpath=($PWD $fpath); autoload compinit; compinit -u -D
      compadd() {
        local -a found
        (( ${@[(I)-[ODA]*]} )) || { builtin compadd -O found "$@"; print -l -- $found >>offered }
        builtin compadd "$@"
      }
      offer() { BUFFER=$LINE; CURSOR=$#BUFFER; zle complete-word; exit }
      zle -N zle-line-init offer
RC
    zmodload zsh/zpty
    : >offered
    export ZDOTDIR=$PWD
    zpty shell zsh -di
    zpty -r shell >/dev/null
    sort -u offered]],
}

describe("tools/packaging/generate.lua", function()
  local box = Sandbox.each()

  local function generate(writer)
    box:ok(("run %s %s written"):format(Sandbox.quote(Sandbox.ROOT .. "/tools/packaging/generate.lua"), writer))
    return box:read("written")
  end

  it("puts every command and flag in the man page", function()
    local page = generate("manual"):gsub("\\%-", "-")
    for name, module in pairs(registry.commands()) do
      assert.matches(".SS vlroute " .. name, page, 1, true)
      for _, flag in ipairs(registry.flags(require(module))) do
        assert.matches("\\fB" .. flag[1]:gsub(" ", ", ") .. "\\fR", page, 1, true)
      end
    end
  end)

  for shell, driver in pairs(DRIVERS) do
    it("completes commands, flags and their values in " .. shell, function()
      if box:shell("command -v " .. shell).status ~= 0 then
        return pending(shell .. " is not installed")
      end
      generate(shell)
      box:write({ driver = driver, ["sales/config.yaml"] = "", ["saved.json"] = "" })
      for line, expected in pairs({
        ["vlroute rep"] = "report",
        ["vlroute state exp"] = "export",
        ["vlroute plan dev --keep"] = "--keep-old",
        ["vlroute routes --keep"] = "",
        ["vlroute check --format s"] = "sarif",
        ["vlroute plan --format s"] = "sql",
        ["vlroute state adopt -p sa"] = "sales",
        ["vlroute deploy --keep"] = "--keep-old",
        ["vlroute deploy prod -- sha512s"] = "sha512sum",
        ["vlroute deploy -- cat sav"] = "saved.json",
        ["vlroute apply --plan sav"] = "saved.json",
      }) do
        local offered = box:shell("timeout 60 " .. shell .. " driver", { LINE = line }).out
        assert.equal(expected, offered:match("^%s*(.-)/?%s*$"), line)
      end
    end)
  end
end)
