-- `require "vlroute.resolver"` gives what `require("vlroute").resolver` does.
return require("vlroute.policy.library.resolver")
