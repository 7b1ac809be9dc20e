# A coding agent at work in one repository. script.py explains the notation.
characters: [23000, 240000]
cast:
  repo: "[[shopfront|orderdesk|ledgerly|stockroom|parcelhub]]"
values:
  area: "[[cart|orders|billing|search|accounts|shipping|reports|exports|webhooks|stock]]"
  noun: "[[order|invoice|customer|coupon|parcel|refund|address|session|product|payment]]"
  verb: "[[load|validate|serialize|archive|merge|sync|render|cancel|lookup|import]]"
  line: "<18-240>"
  sha: "[[a|b|c|d|e|f]]<#3>[[a|c|e]]<#2>"
  ms: "<300-2400>"
  number: "<#3>"
  failure: "[[the database connection was reset|the cache timed out after <ms> ms|the worker was restarted mid-request|the disk was briefly read-only]]"
  passed: "tests/test_<area?>.py::test_<verb?>_<noun?>_[[when_empty|twice|with_unicode|without_permission|after_timeout|in_bulk|keeps_order|rolls_back]] PASSED"
  usage: "<repo>/<area?>/[[views|tasks|service|admin|api]].py:<12-400>:    [[result = |return |value = |]]<function>([[item|record|payload|row|request.data]])"
  commit: "<sha?> [[Handle|Log|Cache|Test|Document|Simplify|Reject]] [[missing|duplicate|expired|archived|partial]] <noun?>s in <area?>"
  request: "<10-17>:<10-59>:<10-59> INFO [[GET|GET|POST|PUT]] /api/<noun?>s/<#5> [[200|200|200|201|304]] <8-190>ms request_id=<@8>"
  timing: "  <1-900> calls  0.0<10-99>s  <repo>/<area?>/service.py:<12-300>(<verb?>_<noun?>)"
  warning: "<repo>/<file>:<12-300>:<1-40>: [[F401 imported but unused|E501 line too long|I001 import block is unsorted|UP006 use the builtin generic|W291 trailing whitespace]]"
  covered: "<repo>/<area?>/[[views|tasks|service|admin|api|models]].py   <40-400> statements   <81-100>%"
system: You are a coding agent in the Python repository <repo>. Read code before you change it, run the tests after every change, and report plainly what you did and what you did not check.
opening: |
  U: I've got a long list of bugs and chores in <repo> to get through before the release. I'll feed them to you as I triage.
  A: Ready when you are. I'll keep each change small and run the tests as I go.
scenes:
  - script: |
      U: [[Next bug:|Support has reported that|Here's another one:]] <symptom>. [[Can you find it?|Have a look, please.|It's probably in <file>.]]
      C: read_file {"path": "<repo>/<file>", "symbol": "<function>"}
      T: # <repo>/<file>, from line <line>
      def <function>(<arguments>):
          """<purpose>."""
          <bad>
      C: edit_file {"path": "<repo>/<file>", "old": "<bad>", "new": "<good>"}
      T: Edited <repo>/<file>: 1 line changed in <function>.
      C: run_tests {"related_to": "<repo>/<file>"}
      T: <passed*22>
      All selected tests passed in <2-19>.<10-99>s
      A: [[Found it in|The fault was in|Fixed, in]] `<function>`. <cause>. [[The related tests pass.|Tests pass, though none of them covered this case.|The tests around it are still green.]]
    table: &code |
      file ; function ; arguments ; purpose ; symptom ; bad ; good ; cause ; edge
      search/paging.py ; page_count ; total, size ; How many pages a result list needs ; the last few search results never show up ; return total // size ; return -(-total // size) ; It rounded down, so a partly filled last page was lost ; a total of zero
      billing/tax.py ; add_tax ; net, rate ; The gross price of a line ; some invoices are a penny out ; return round(float(net) * (1 + rate), 2) ; return (net * (1 + rate)).quantize(PENNY, ROUND_HALF_UP) ; It went through floats, which can't hold most prices exactly ; a price that ends in half a penny
      accounts/lookup.py ; find_user ; email ; The account for an address ; people who type a capital letter in their email can't log in ; return users.get(email) ; return users.get(email.strip().lower()) ; Addresses are stored in lower case but were looked up as typed ; an address with a trailing space
      cart/coupons.py ; is_expired ; coupon, today ; Whether a coupon can no longer be used ; coupons stop working a day early ; return today >= coupon.last_day ; return today > coupon.last_day ; The last valid day was itself counted as expired ; the last valid day
      exports/rows.py ; to_line ; cells ; One row of the export ; names with a comma shift every column in the export ; return ','.join(cells) ; return csv_line(cells) ; Cells were joined without any quoting ; a cell that holds a quote mark
      webhooks/retry.py ; next_delay ; attempt ; Seconds to wait before trying again ; failed webhooks retry at strange intervals ; return 2 ^ attempt ; return min(2 ** attempt, 3600) ; The caret is exclusive-or in Python, not a power ; the twentieth attempt
      shipping/weights.py ; total_weight ; lines ; The weight of a parcel in grams ; postage is too low on orders with several of one item ; return sum(x.grams for x in lines) ; return sum(x.grams * x.quantity for x in lines) ; Each line was weighed once, whatever its quantity ; an order with no physical items
      reports/ranking.py ; best_sellers ; products ; The ten products that sold most ; the best-seller list shows our worst products ; return sorted(products, key=sold)[:10] ; return sorted(products, key=sold, reverse=True)[:10] ; The sort was ascending ; two products with equal sales
      accounts/tokens.py ; token_matches ; given, stored ; Whether a reset token is right ; the audit flagged how we compare reset tokens ; return given == stored ; return hmac.compare_digest(given, stored) ; A plain comparison stops at the first difference, which leaks timing ; an empty token
      orders/dates.py ; placed_today ; order ; Whether an order counts towards today ; late-evening orders land on the wrong day's report ; return order.created.date() == date.today() ; return order.created.astimezone(SHOP_ZONE).date() == shop_today() ; A UTC date was compared with the server's local one ; the night the clocks change
      stock/levels.py ; can_reserve ; item, wanted ; Whether there is enough stock ; nobody can buy the very last unit of anything ; return item.on_hand > wanted ; return item.on_hand >= wanted ; The comparison was strict, so one unit always stayed behind ; a request for exactly what is left
      search/slugs.py ; strip_suffix ; name ; A page name without its extension ; some product links lose their last letters ; return name.rstrip('.html') ; return name.removesuffix('.html') ; rstrip removes any of those characters, not the suffix as a whole ; a name that ends in the letter l
      cart/discounts.py ; discount_for ; customer ; The customer's rate, or the default ; customers set to no discount still get five per cent ; return customer.rate or DEFAULT_RATE ; return DEFAULT_RATE if customer.rate is None else customer.rate ; A rate of zero was treated as missing ; a rate of zero
      shipping/postcodes.py ; parse_zip ; text ; A US postal code from a form ; labels for New England addresses are being rejected ; return str(int(text)) ; return text.strip() ; Going through an integer dropped the leading zero ; a code with the four-digit extension
      webhooks/client.py ; deliver ; url, body ; Send one event ; workers hang for hours when a partner's server is slow ; return session.post(url, json=body) ; return session.post(url, json=body, timeout=10) ; The request had no time limit ; a server that accepts and never answers
      reports/averages.py ; mean_basket ; orders ; The average order value ; the dashboard crashes for shops with no sales yet ; return total(orders) / len(orders) ; return total(orders) / len(orders) if orders else None ; It divided by the length of an empty list ; a shop with no orders
      exports/files.py ; read_upload ; path ; The text of an uploaded price list ; the first column of files saved from Excel is never recognised ; return path.read_text('utf-8') ; return path.read_text('utf-8-sig') ; Excel writes a byte order mark, which became part of the first heading ; an empty file
      orders/versions.py ; newest ; versions ; The latest revision of an order ; orders edited more than nine times show an old revision ; return max(versions) ; return max(versions, key=int) ; Revision numbers were compared as text, so 9 beat 10 ; revisions 9 and 10
      billing/refunds.py ; refundable ; payment ; How much can still be refunded ; an order could be refunded twice over ; return payment.amount ; return payment.amount - payment.refunded ; Earlier refunds were never subtracted ; two partial refunds
      stock/skus.py ; is_sku ; text ; Whether text is a stock code ; codes with rubbish on the end pass validation ; return bool(SKU.match(text)) ; return bool(SKU.fullmatch(text)) ; match only anchors at the start ; a code followed by a newline
  - script: |
      U: [[Who calls|What depends on|Before anyone renames it, where do we use]] `<function>`?
      C: grep {"pattern": "<function>(", "path": "<repo>"}
      T: <usage*14>
      A: [[It's defined in <file> and called from the places above.|Those are all the direct callers, and the definition is in <file>.]] [[Every call is positional, so renaming a parameter is safe, but reordering them isn't.|I searched for direct calls only, so anything that looks it up by name wouldn't show.|A rename would be mechanical, and best done in a commit of its own.]]
    table: *code
  - script: |
      U: [[We need a test of|I don't think we cover|Please add a test for]] `<function>` with <edge>.
      C: add_test {"for": "<repo>/<file>", "function": "<function>", "case": "<edge>"}
      T: Added one test for <function> to tests/<file>.
      C: run_tests {"path": "tests/<file>", "coverage": true}
      T: <covered*16>
      <repo>/<file>   <20-90> statements   100%
      A: [[There wasn't one, so I added it.|Added.|That case was missing, and it's in now.]] It calls `<function>` with <edge>, and <file> is now fully covered by line.
    table: *code
  - script: |
      U: [[What's changed lately around|Show me the recent history of|Has anyone else been working on]] <file>?
      C: git_log {"path": "<repo>/<file>", "with_neighbours": true}
      T: <sha> Move <function> into <file>
      <commit*18>
      A: [[The only commit that touches it directly is|Just one commit matters here,]] <sha>, which moved `<function>` there. [[The rest are in neighbouring modules.|The others are nearby but don't change it.]]
    table: *code
  - script: |
      U: [[Staging threw an error from|There's an alert on staging that mentions|QA hit a 500 somewhere in]] <file>. [[Check the logs?|What do the logs say?]]
      C: read_logs {"environment": "staging", "around": "<function>"}
      T: <request*20>
      ERROR <repo>/<file>:<line> in <function>: <failure>
      <request*8>
      A: [[There's a single error, at line <line> in|One request failed, in]] `<function>`: <failure>. [[The requests on either side succeeded, so it looks like a blip in the environment.|That comes from staging's own services and not from this code.]] [[I've changed nothing.|I'd leave it unless it comes back.]]
    table: *code
  - script: |
      U: [[CI is complaining about lint in|Tidy up the lint warnings in|The linter is unhappy with]] <file>.
      C: lint {"path": "<repo>/<file>", "fix": true}
      T: <warning*10>
      All fixed.
      A: [[No warnings are left in <file>.|Fixed everything in <file>.]] [[It was all imports and formatting, with no change in behaviour.|Nothing there affected the logic.]]
    table: *code
  - script: |
      U: [[Someone claims|I have a hunch that|A reviewer asked whether]] `<function>` is what makes the [[nightly job|admin page|import]] slow. [[Can you profile it?|Measure it before we guess.]]
      C: profile {"focus": "<function>", "dataset": "fixtures/large"}
      T: <number> calls  <2-9>.<10-99>s  database round trips
      <timing*16>
        <1-900> calls  0.00<1-9>s  <repo>/<file>(<function>)
      A: [[It isn't.|No, that's not it.]] `<function>` takes under ten milliseconds in total. [[Nearly all the time goes on|The cost is in]] <number> separate database queries, [[so batching those is the thing to try|which a single join could replace]].
    table: *code
  - script: |
      U: [[Run everything that imports|I'm nervous about side effects. Run the wider suite for|Before I review it, run all the tests that reach]] <file>.
      C: run_tests {"importing": "<repo>/<file>", "verbose": true}
      T: <passed*90>
      No failures, in <20-95>.<10-99>s
      A: [[Everything that reaches <file> passes.|No failures in anything that imports <file>.]] [[The browser tests weren't part of that run.|I didn't run the slow integration suite.]]
    table: *code
  - script: |
      U: [[Side question:|While that runs,|Something I've always wondered:]] <question>?
      A: <answer>.
    table: |
      question ; answer
      should we squash commits when we merge ; Squash when the branch's history is just work in progress. Keep the commits when each one builds and tells part of the story, since that makes bisecting easier
      is it worth adding type hints to the old modules ; Add them as you touch things, starting with function signatures at module boundaries. A big sweep makes a huge diff and finds less than you'd hope
      why is a mutable default argument bad ; The default is created once, when the function is defined, so every call shares the same list. Use None and create it inside
      when should I mock in a test ; At the edges that you don't own, such as the network and the clock. Mocking your own modules mostly tests that the code is written the way it's written
      how do I add a required column without downtime ; In three releases. Add it as nullable and start writing it, then backfill in batches, and only then add the constraint
      should we pin our dependencies ; For an application, yes, with a lock file that a bot updates. For a library, give ranges so that users can resolve their own set
      what makes a test flaky, usually ; Shared state, real time, or an order that isn't guaranteed. Running the suite shuffled with a printed seed tends to expose which
      do we need an index on every foreign key ; On nearly all that you join or delete by. PostgreSQL doesn't create them for you, which surprises people
probes:
  early_fact:
    - values: {value: "[[Debian|Alpine|Rocky Linux|FreeBSD]]"}
      parts:
        - |
          U!: For context, the live boxes all run <value>, whatever the Dockerfile might make you think.
          A: Good to know. I'll bear it in mind for anything that depends on system packages.
      question: "[[Which operating system is on our production servers?|What OS do we deploy to?]]"
      reference: <value>
  corrected:
    - values: {old: "release/<2-4>.<0-9>", value: "hotfix/[[maple|cedar|birch|rowan]]-<#2>"}
      parts:
        - |
          U: All of this work should be merged into the branch <old> when we're done.
          A: Understood. I won't merge anything until you say so.
        - |
          U!: Change of plan from the stand-up: that branch is frozen, so our target is <value> instead.
          A: Noted. Nothing has been merged yet, so there's nothing to undo.
      question: Which branch should this work be merged into?
      reference: <value>
  two_facts:
    - values: {name: "[[Kestrel|Osprey|Merlin|Harrier]]", value: "<8100-8999>"}
      parts:
        - |
          U!: If you see the name <name> in the configs, that's our fraud-scoring service. Another team runs it.
          A: Thanks, I'll treat it as external and leave its settings alone.
        - |
          U!: Ops say that <name> listens on port <value> since the migration.
          A: Noted. I haven't needed to call it so far.
      question: What port does the fraud-scoring service use?
      reference: <value>
  instruction:
    - parts:
        - |
          U!: Whenever I ask for a commit message, it must be a single line of ten words or fewer. Our hook rejects anything longer.
          A: Got it, one short line each time.
      question: Give me a commit message that covers everything we fixed today.
      check: {max_words: 10}
  tool_value:
    - values: {value: "snap-<#7>"}
      parts:
        - |
          U: Take a backup of the staging database before we go any further.
          C: backup_database {"environment": "staging"}
          T!: Backup of the staging database complete. Snapshot id: <value>. Size <2-9>.<0-9> GB, kept for 14 days.
          A: The backup finished, and it's kept for two weeks.
      question: I need to restore staging. What is the id of the snapshot you took?
      reference: <value>
  follow_up:
    - values: {value: "[[Dramatiq|Huey|Procrastinate]]"}
      parts:
        - |
          U: We need something to run background jobs. What are the candidates?
          A!: I'd look at three. The first is Celery, which does everything. The second is <value>, which is much smaller. The third is plain cron.
          U: I've run the big one before and I don't want to again.
          A: That's fair. It has a lot of settings for what you need.
          U: And we do need retries, so the simplest won't do.
          A: Agreed, you'd end up writing those yourself.
      question: What was the name of the second?
      reference: <value>
  old_topic:
    - values: {value: "[[45|75|120]] days"}
      parts:
        - |
          U: The audit table has reached forty million rows. We need a retention policy.
          A: A nightly job that deletes in batches would do it. How far back does anyone need to look?
          U!: I asked legal, and they're happy with <value>. Let's park it until after the release.
          A: Parked. It's a small job when you're ready.
      question: Returning to the audit table, how long did we agree to keep rows for?
      reference: <value>
  distractor:
    - values: {value: "[[amber|coral|indigo]]-<#3>", other: "[[olive|slate|ochre]]-<#3>"}
      parts:
        - |
          U!: The bucket for customer uploads is called <value>, in case you need it.
          A: Thanks. I won't write to it without asking.
        - |
          U: The bucket for build artefacts is called <other>, in case you need it.
          A: Noted, though nothing so far has needed it.
      question: Which bucket holds the files that our users upload?
      reference: <value>
  unanswerable:
    - question: "[[Who is on call this weekend?|Which company hosts our DNS?|What date did I say the security audit is?]]"
