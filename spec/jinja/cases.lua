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
  { "a {{- ' b ' -}} c {#- gone -#} d {% raw %}{{ e }}{% endraw %}", "a b cd {{ e }}" },
}
