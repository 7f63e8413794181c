gateways:
  warehouse:
    publish:
      exclude: ["tag:pii"]
      grants: {select: ["{{ env_var('READERS', 'analysts') }}"]}
