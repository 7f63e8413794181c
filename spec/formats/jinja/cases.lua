-- Templates, each with what Jinja 3.1 renders it to.
return {
  { "{{ 1 + 2 * 3 }} {{ 7 // 2 }} {{ -7 % 3 }} {{ 2 ** 3 }} {{ 1 / 2 }}", "7 3 2 8 0.5" },
  { "{{ true }} {{ none }} {{ missing }}|{{ list }} {{ map }}", "True None |[3, 1, 2] {'a': 1}" },
  { "{{ name ~ 1 }} {{ name + 'x' }} {{ name[0] }} {{ name[1:-1] }} {{ list[-1] }}", "North1 Northx N ort 2" },
  { "{{ 'a' if 0 else 'b' }}{{ 'c' if '' }} {{ '' or 'd' }} {{ 1 and 2 }} {{ not 1 == 2 }}", "b d 2 True" },
  { "{{ 1 in list }} {{ 'or' in name }} {{ 'b' not in map }}", "True True True" },
  { "{{ 1 < 2 < 3 }} {{ 1 == 2 == false }} {{ 'a' == 'a' == 'a' }}", "True False True" },
  {
    "{{ name | lower | replace('n', 'w') }} {{ ' a ' | trim }} {{ list | join('-') }} {{ list | length }}",
    "worth a 3-1-2 3",
  },
  { "{{ missing | default('x') }} {{ '' | default('y', true) }} {{ '12' | int + 1 }} {{ 'x' | int }}", "x y 13 0" },
  { "{{ '' | default(boolean=true, default_value='y') }}", "y" },
  {
    "{{ 'a.b'.split('.') }} {{ name.upper() }} {{ name.startswith('No') }} {{ '-'.join(['a', 'b']) }}",
    "['a', 'b'] NORTH True a-b",
  },
  { "{{ 'a_b_c'.split('_', 1) }} {{ 'aaa'.replace('a', 'b', 2) }}", "['a', 'b_c'] bba" },
  { "{{ map.get('b', 2) }} {{ map.get('b') }} {{ map['a'] }} {{ map.a }}", "2 None 1 1" },
  { "{{ name is defined }} {{ missing is not defined }} {{ none is none }} {{ 1 is string }}", "True True True False" },
  { "{% if 0 %}a{% elif 1 %}b{% else %}c{% endif %}", "b" },
  { "{% for x in list if x > 1 %}{{ loop.index }}:{{ x }}{{ ',' if not loop.last }}{% endfor %}", "1:3,2:2" },
  { "{% for x in [] %}a{% else %}b{% endfor %}{% for k, v in map.items() %}{{ k }}{{ v }}{% endfor %}", "ba1" },
  { "{% set a = 1 %}{% for x in list %}{% set a = x %}{% endfor %}{{ a }}", "1" },
  { "{% set a, b = (1, 2) %}{{ b }}", "2" },
  { "{% set text %}x{{ 1 }}{% endset %}{% set l = [] %}{% do l.append(text) %}{{ l }}", "['x1']" },
  {
    "{% for k in {'b': 1, 'a': 2} %}{{ k }}{{ loop.revindex }}{% endfor %} {{ {'b': 1, 'a': 2} }}",
    "b2a1 {'b': 1, 'a': 2}",
  },
  { "{{ {true: 'y', false: 'n'}[1 == 2] }} {{ {1: 'a'}[1] }} {{ {1: 'a'}.get(1) }} {{ 1 in {1: 'a'} }}", "n a a True" },
  { "{{ name.startswith(('x', 'No')) }} {{ name.endswith(('x', 'th')) }} {{ name.endswith('x') }}", "True True False" },
  { "{% for x in list %}{% break %}{% else %}never finished{% endfor %}", "never finished" },
  { "{{ 'a' if [0] | select else 'b' }}{{ (list | map('string'))[0] }}", "a" },
  { "{{ true | int }} {{ true == 1 }} {{ false == 1 }}", "1 True False" },
  { "{{\u{A0}name\u{A0}}}", "North" },
  { "a {{- ' b ' -}} c {#- gone -#} d {% raw %}{{ e }}{% endraw %}", "a b cd {{ e }}" },
  {
    "{% macro m(a, b=a ~ '!', c=none) %}{{ a }}{{ b }}{{ c }}{% endmacro %}{{ m(1) }} "
      .. "{{ m(1, c=3) }} {{ m(b=2) }}",
    "11!None 11!3 2None",
  },
  {
    "{% macro m(a) %}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(1, 2, k=3) }} "
      .. "{{ m(*list, **map) if 0 else m(*list) }}",
    "(2,){'k': 3} (1, 2){}",
  },
  { "{% macro f(n) %}{{ n }}{{ f(n - 1) if n }}{% endmacro %}{{ f(3) }}", "3210" },
  {
    "{% macro m(name) %}[{{ name }}]{% endmacro %}{{ m() }} {% set name = missing %}{{ name is defined }}",
    "[] False",
  },
  { "{% macro m() %}<{{ caller(2) }}>{% endmacro %}{% call(n) m() %}{{ n * 2 }}{{ name }}{% endcall %}", "<4North>" },
  {
    "{% set ns = namespace(n=0, items='i') %}{% for x in list %}{% set ns.n = ns.n + x %}"
      .. "{% endfor %}{{ ns.n }}{{ ns.items }}",
    "6i",
  },
  {
    "{% for x in range(9) %}{% if x is odd %}{% continue %}{% elif x > 4 %}{% break %}"
      .. "{% endif %}{{ x }}{% endfor %}",
    "024",
  },
  { "{% for x in list %}{{ loop.previtem }}{{ loop.cycle('a', 'b') }}{{ loop.nextitem }} {% endfor %}", "a1 3b2 1a " },
  {
    "{% for (a, b) in [(1, 2), 'xy'] %}{{ b }}{{ a }}{% endfor %} {% set a, b = 1, 2 %}{{ b, a }} {{ (1,) }}",
    "21yx (2, 1) (1,)",
  },
  { "{% set t | upper | trim %} a{{ 1 }} {% endset %}{{ t }} {% filter lower %}AB{% endfilter %}", "A1 ab" },
  { "{% with a = 1, name = name ~ '!' %}{{ name }}{% endwith %}{{ a }}{{ name }}", "North!North" },
  { "{% if 1: %}a{% else: %}b{% endif %}{% raw %} x {%- endraw %}|", "a x|" },
  {
    "{{ name[::-1] }} {{ list[::2] }} {{ name[-2:] }} {{ name[4:0:-2] }} {{ list[none:1] }} {{ list.0 }}",
    "htroN [3, 2] th hr [3] 3",
  },
  {
    "{{ -3 | abs }} {{ -2 ** 2 }} {{ +1 }} {{ 0.1 + 0.2 }} {{ 1e20 }} {{ 4 / 2 }} "
      .. "{{ 'ab' * 2 }} {{ [0] * 2 }} {{ [1, 2] < [1, 3] }}",
    "3 4 1 0.30000000000000004 1e+20 2.0 abab [0, 0] True",
  },
  {
    "{{ '%s_%02d%%' % ('a', 3) }} {{ '%(a)s' % map }} {{ '%s-%s' | format(1, 2) }} "
      .. "{{ '{}{{{k}}}{:.1f}'.format(1, 2.25, k='x') }}",
    "a_03% 1 1-2 1{x}2.2",
  },
  {
    "{{ '\\1\\x41\\u00e9\\d' | list }} {{ [\"it's\", 'a\\nb'] }}",
    "['\\x01', 'A', 'é', '\\\\', 'd'] [\"it's\", 'a\\nb']",
  },
  {
    "{{ 'a.b.c'.rsplit('.', 1) }} {{ ' a  b c '.split(none, 1) }} "
      .. "{{ 'a=b=c'.partition('=') }} {{ 'a=b=c'.rpartition('=') }}",
    "['a.b', 'c'] ['a', 'b c '] ('a', '=', 'b=c') ('a=b', '=', 'c')",
  },
  {
    "{{ 'xxaxx'.lstrip('x') }} {{ 'xxaxx'.rstrip('x') }} {{ 'éaé'.strip('é') }} {{ '\\u00a0a\\u2003' | trim }}",
    "axx xxa a a",
  },
  {
    "{{ 'stg_a'.removeprefix('stg_') }} {{ 'a_v1'.removesuffix('_v1') }} "
      .. "{{ 'éab'.find('b') }} {{ 'aba'.rfind('a') }} {{ 'aba'.count('a') }}",
    "a a 2 2 2",
  },
  {
    "{{ 'a-b c_d'.title() }} {{ 'a-b c_d' | title }} {{ 'aB' | capitalize }} "
      .. "{{ '7'.zfill(3) }} {{ 'a'.ljust(3, '.') }}",
    "A-B C_D A-B C_d Ab 007 a..",
  },
  {
    "{{ '12'.isdigit() }} {{ ''.isalpha() }} {{ 'a1'.islower() }} "
      .. "{{ 'a\\nb\\n'.splitlines() }} {{ 'a\\nb' | indent(2) }}",
    "True False True ['a', 'b'] a\n  b",
  },
  {
    "{% set l = [2] %}{% do l.extend([3, 1]) %}{% do l.insert(0, 9) %}{{ l.pop() }}"
      .. "{% do l.remove(2) %}{% do l.sort() %}{{ l }}{{ l.index(9) }}",
    "1[3, 9]1",
  },
  {
    "{% set d = dict(b=1) %}{% do d.update({'a': 2}, c=3) %}{{ d.pop('b') }}"
      .. "{{ d.setdefault('a', 0) }}{{ d }}{{ d.items() | list }}",
    "12{'a': 2, 'c': 3}[('a', 2), ('c', 3)]",
  },
  {
    "{{ {1: 'a'}.get('1') }} {% for k in {1: 'a', none: 'b'} %}{{ k is string }}"
      .. "{% endfor %} {{ {'a': false}.get('a', 1) }}",
    "None FalseFalse False",
  },
  {
    "{{ ['b', 'A', 'a'] | sort }} {{ list | sort(reverse=true) }} "
      .. "{{ ['a', 'A', 'b'] | unique | list }} {{ list | max }} {{ list | sum }}",
    "['A', 'a', 'b'] [3, 2, 1] ['a', 'b'] 3 6",
  },
  {
    ""
      .. "{{ [{'n': 1, 'k': 0}, {'n': 2, 'k': 1}] | selectattr('k') | map(attribute='n') | list }} {{ list | reject('eq', 1) | join }}",
    "[2] 32",
  },
  {
    "{{ ['a ', 'B'] | map('trim') | map('replace', 'a', 'c') | select('in', 'cB') | list }} "
      .. "{{ {'b': 1, 'a': 2} | dictsort }}",
    "['c', 'B'] [('a', 2), ('b', 1)]",
  },
  {
    "{{ list | reverse | list }} {{ name | reverse }} {{ {'b': [1, none], 'a': 'é<'} | tojson }}",
    '[2, 1, 3] htroN {"a": "\\u00e9\\u003c", "b": [1, null]}',
  },
  {
    "{{ 6 is divisibleby 3 }} {{ 1 is in list }} {{ false is sameas false }} "
      .. "{{ name is iterable }} {{ 1 is gt 0 and 2 }} {{ true is number }}",
    "True True True True 2 True",
  },
  {
    "{{ '0x10' | int }} {{ '1.9' | int }} {{ 'x' | float }} "
      .. "{{ 'a' if 0 else 'b' if 0 else 'c' }} {{ range(5, 0, -2) | list }}",
    "0 1 0.0 c [5, 3, 1]",
  },
  {
    "{{ 'ab cd ef gh' | truncate(8, leeway=0) }}|{{ 'ab cd ef gh' | truncate(8) }}|{{ 'été_long' | truncate(4, true, '', 0) }}",
    "ab...|ab cd ef gh|été_",
  },
}
