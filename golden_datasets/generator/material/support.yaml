# A café's long-running support thread with its supplier. script.py explains the notation.
characters: [25000, 29500]
cast:
  cafe: "[[Juniper Café|The Daily Grind|Harbour Coffee|Fig and Fern|Platform Two|The Reading Room]]"
  me: "[[Rosa|Imran|Beth|Callum|Mei|Anton]]"
values:
  order: "NW-<#6>"
  invoice: "INV-<#5>"
  day: "[[Monday|Tuesday|Wednesday|Thursday|Friday]]"
  count: "<2-6>"
  amount: "<18-140>.<10-99>"
  wait: "<4-15>"
  depot: "[[Leeds|Bristol|Luton|Derby|Glasgow]]"
  scan: '  {"depot": "<depot?>", "event": "[[sorted|loaded|scanned in|held overnight|weighed]]", "cage": "<@4>"},'
  movement: '  {"batch": "B<#5>", "cases": <4-90>, "warehouse": "<depot?>"},'
system: You are the support assistant of Northway Catering Supplies. You help trade customers with orders, invoices and equipment. Look things up before you answer, and never promise what the records do not show.
opening: |
  U: Hello, this is <me> from <cafe>. We order from you most weeks, so I'd like to keep one thread open for everything, if that's allowed.
  A: Of course, <me>. I have the account for <cafe> open, and you can write here whenever something comes up.
scenes:
  - script: |
      U: [[Where has order <order> got to?|Can you track <order> for me?|Still no sign of order <order>.]] [[It's the <item>, and|That's our <item>, and]] <urgency>.
      C: track_order {"order_id": "<order>"}
      T: {"order_id": "<order>", "contents": "<item>", "status": "in transit", "last_seen": "<depot>", "expected": "<day>", "scans": [
      <scan*4>
      ]}
      A: [[I'm sorry for the wait.|I've found it.|Thanks for your patience.]] It was last scanned in <depot> and [[is due with you on|should arrive on|is booked for]] <day>. [[You'll get a two-hour window by text that morning.|The driver will ring ahead.|If it hasn't come by noon that day, tell me and I'll chase the depot.]]
    table: &goods |
      item ; urgency ; damage ; substitute ; difference
      oat milk ; half our customers won't drink anything else ; leaking at the seams ; the organic version ; it foams a little less but tastes much the same
      takeaway cups ; we're down to the last two sleeves ; crushed flat on one side ; the double-walled cups ; they take the same lids and need no sleeve
      house espresso beans ; I can't very well open without them ; split open, with beans all through the box ; the seasonal blend ; it's fruitier, so you'd want to grind slightly finer
      paper napkins ; we've been handing out kitchen roll ; soaked through ; the unbleached ones ; they're brown and a touch thicker
      vanilla syrup ; it's in three drinks on the new menu ; cracked at the neck and very sticky ; the litre bottles ; the recipe is the same but they need a longer pump
      till rolls ; the one in the printer is showing the pink stripe ; dented so badly they won't turn ; the shorter rolls ; they fit the same printer and just run out sooner
      hot chocolate powder ; the school run cleans us out every afternoon ; missing their seals ; the dark flakes ; they need a bit more stirring and are less sweet
      cake boxes ; we have a big collection order on Saturday ; torn along the folds ; the window boxes ; they're the same size with a clear panel in the lid
      dishwasher detergent ; we've started washing up by hand ; bulging and weeping at the cap ; the concentrate ; you'd have to turn the dosing pump down by half
      loose-leaf Earl Grey ; our regulars have begun to complain ; punctured, and the tea smells stale ; the pyramid bags ; it's the same leaf at a slightly higher price a cup
      sourdough bags ; the loaves are going out in napkins ; glued shut at the top ; the plain kraft bags ; they have no window but hold the same loaf
  - script: |
      U: [[The <item> came today, but|Bad news about the <item>:|We've just unpacked the <item> and]] <count> of the packs [[are|were]] <damage>.
      A: [[I'm sorry about that.|That shouldn't have left us in that state.|Apologies, that's no use to you.]] [[Would you like those <count> replaced, or credited?|I can resend the <item> or credit you. Which is better?|Shall I credit the <count> packs, or send new ones?]]
      U: [[Credit, please.|Just credit them.|A credit is fine.]] [[It was order <order>.|The delivery note says <order>.|That's on <order>.]]
      C: issue_credit {"order_id": "<order>", "item": "<item>", "packs": <count>, "reason": "damaged"}
      T: {"credit_note": "CN-<#5>", "order_id": "<order>", "amount": "<amount>", "applies_to": "next statement"}
      A: [[Done.|That's gone through.|All sorted.]] £<amount> will come off your next statement[[, and there's no need to send anything back|. You can throw the damaged packs away|, and I've told the warehouse]].
    table: *goods
  - script: |
      U: [[I'd like|Could we get|Please send]] <count> [[more |extra |]]cases of <item>[[ this week| with the next delivery|, if you have them]].
      C: check_stock {"item": "<item>"}
      T: {"item": "<item>", "available": 0, "restock_in_days": <wait>, "alternative": "<substitute>", "incoming": [
      <movement*3>
      ]}
      A: [[We're out of that for about|I'm afraid the next batch is not in for|That line is sold out for another]] <wait> days. I can offer <substitute>: <difference>.
      U: [[Go on then, send|Fine, we'll try|OK, let's have]] <substitute>[[ this once| for now|]].
      C: place_order {"item": "<substitute>", "cases": <count>}
      T: {"order_id": "<order>", "status": "confirmed", "delivery": "<day>", "total": "<amount>"}
      A: [[That's order|Confirmed as|Booked under]] <order>, [[arriving|for delivery on|with you on]] <day>, at £<amount>.
    table: *goods
  - script: |
      U: [[Equipment question.|Not an order this time.|Hoping you can save me a call-out.]] <symptom>.
      A: <ask>?
      U: <answer>.
      A: <fix>. [[If that doesn't cure it, I can book an engineer.|Let me know if it carries on.|That solves it nine times out of ten.|]]
    table: |
      symptom ; ask ; answer ; fix
      Our espresso is suddenly pouring in twelve seconds and tastes sour ; Have you opened a new batch of beans, or has anyone touched the grinder ; The weekend staff cleaned the grinder ; The collar has probably been knocked coarser. Go finer one notch at a time, discarding a dose after each change, until a double takes close to thirty seconds
      The steam wand screeches and barely moves the milk ; Does steam come from all the holes in the tip, or only some ; Only one, now that I look ; The others are blocked with dried milk. Unscrew the tip once it's cool, soak it in milk cleaner, and clear each hole with a pin
      Water runs down the outside of the handle during a shot ; Does the handle turn further round than it used to when you lock it in ; Yes, nearly to the side ; The group gasket has worn flat. Prise the old ring out and press a new one in, which takes about five minutes
      Glasses are coming out of the dishwasher cloudy ; Does the haze wipe off with a little vinegar ; It does, yes ; Then it's limescale and the glasses are fine. Top up the softener salt and run a descaling cycle after closing
      The display fridge is reading eight degrees ; Is the grille at the bottom clear, or is there dust on it ; It's wearing a fur coat ; Move the food to another fridge first. Then switch off, vacuum the fins behind the grille, and don't restock until it holds below five
      The ice machine is making thin, hollow cubes ; When was its water filter last changed ; I didn't know it had one ; It's on the inlet pipe at the back, and a clogged one starves the tray. Fit a new cartridge and throw away the first two batches
      The filter brewer overflows the basket every morning ; Are you using one paper at a time, and the coarse grind ; We ran out and used espresso grind ; That's too fine for the water to get through. Go back to the coarse setting and rinse the spray head, as grounds will have washed up into it
      The panini press has started sticking to everything ; What do the staff clean it with ; A wire scourer, I'm afraid ; That has stripped the seasoning. Wipe a thin film of oil over the warm plates, heat it for twenty minutes, and use only the brass brush
      The grinder hums but nothing comes out ; Did it stop suddenly, with a crunch ; Yes, in the middle of the rush ; There's likely a small stone between the burrs. Unplug it, take off the hopper, wind the collar fully coarse and vacuum it out
      The blender smells of burning on frozen drinks ; Does the blade turn freely by hand when the jug is off the base ; It's stiff and a bit gritty ; The bearing in the jug has gone, and it's straining the motor. Stop using that jug, since a new one costs far less than a new base
  - script: |
      U: [[I'm doing the books and|My accountant has noticed that|Small thing, but]] invoice <invoice> <query>.
      C: get_invoice {"invoice_id": "<invoice>"}
      T: {"invoice_id": "<invoice>", "net": "<amount>", "terms": "30 days", "note": "<note>"}
      A: <explanation>.
    table: |
      query ; note ; explanation
      has a delivery charge, which we don't normally pay ; below free delivery minimum ; That order came in under the minimum for free delivery. Adding small top-ups to your weekly order avoids the charge
      seems to have been sent twice ; reissued with purchase order reference ; The second copy only adds your purchase order reference. It's the same invoice, so please pay it once
      shows VAT on some lines and not on others ; mixed rate goods ; Most food is zero-rated, while packaging and cleaning products carry the standard rate. The totals for each are at the foot of the page
      is marked overdue although we paid it ; payment received without reference ; Your payment did arrive, but with no reference, so it wasn't matched. I've asked accounts to link the two, and there's no late fee
      has a line called crate deposit ; returnable crates ; That's for the plastic milk crates. It's refunded when the driver takes the empties, so leave them by the door
      is higher than the quote ; price list changed between quote and dispatch ; Our list prices changed between the quote and dispatch. Quotes hold for thirty days, so I've asked accounts to correct it
      lists fewer cases than we ordered ; part shipment ; The order went out in two parts, and we only bill for what has been sent. The rest will be on its own invoice
  - script: |
      U: [[Quick question:|While I think of it,|One of the staff asked me, and I didn't know:]] <question>?
      A: <answer>.
    table: |
      question ; answer
      how late can I change tomorrow's order ; Until four in the afternoon. After that it has been picked, though I can sometimes add a case if the van isn't loaded
      do you deliver on bank holidays ; We don't. Everything that week moves back by one day, and we send a reminder a fortnight ahead
      can we return stock that we over-ordered ; Yes, within fourteen days if the cases are unopened. Chilled goods are the exception, as we can't resell them
      can the compostable lids go in a garden compost bin ; Unfortunately not. They need the heat of an industrial composter, so ask your waste collector whether they accept them
      how long do the beans keep once a bag is open ; They're at their best for about a week. Keep them sealed and out of the fridge, and only fill the hopper with a day's worth
      where do I find allergen sheets ; Each product page has one under Documents. We also email you if a recipe changes for anything that you've bought in the past year
      do you offer barista training ; We run a half-day course at the roastery every month, with two free places a year for accounts that buy our beans
      could we get cups with our own logo ; Yes, from ten thousand cups a size. Allow about six weeks from approving the artwork
      can you take away our used coffee grounds ; On some routes, yes. We leave a sealed caddy and swap it at each delivery, and the grounds go to be made into fuel logs
      is there a discount for paying early ; There's two per cent off for paying by direct debit within seven days, which shows as a credit on the next statement
probes:
  early_fact:
    - values: {value: "[[florist|pharmacy|launderette|bookshop]]"}
      parts:
        - |
          U!: For your drivers: if we're shut when they come, the <value> two doors down is happy to take things in for us.
          A: Thank you, that's useful. It should save a few wasted trips.
      question: "[[Who did I say could accept our deliveries while the café is closed?|Which business receives our parcels out of hours?]]"
      reference: <value>
  corrected:
    - values: {old: "<#4>", value: "<#5>"}
      parts:
        - |
          U: The code for the back gate is <old>, so the driver can leave pallets in the yard.
          A: Thanks, I've added it to the delivery notes.
        - |
          U!: The landlord has changed the lock on the gate, and it now opens with <value>.
          A: I've replaced the old one in the notes, so the driver won't be stuck outside.
      question: What is the code for our back gate?
      reference: <value>
  two_facts:
    - values: {name: "[[Gwen|Tariq|Paulo|Ingrid]]", value: "[[Mondays|Wednesdays|Fridays]]"}
      parts:
        - |
          U!: We've taken on a bookkeeper at last. <name> will be dealing with all the invoices from next month.
          A: Good to know. They're welcome to write in this thread too.
        - |
          U!: If anyone needs to ring <name>, it has to be on <value>, as that's the only day they're in.
          A: Understood, I'll pass that on.
      question: On which day can our bookkeeper be reached?
      reference: <value>
  instruction:
    - parts:
        - |
          U!: From now on, whenever I ask for a stock line, reply with JSON only. I paste it straight into our inventory tool.
          A: Will do, with nothing before or after it.
      question: Stock line for four cases of oat milk, please.
      check: {valid_json: true}
  tool_value:
    - values: {value: "RMA-<#6>"}
      parts:
        - |
          U: The milk jug rinser we bought last month has stopped working altogether. Can it go back?
          C: open_return {"item": "milk jug rinser", "reason": "faulty"}
          T!: {"item": "milk jug rinser", "return_number": "<value>", "status": "approved", "collection": "with next delivery"}
          A: Yes, the return is approved and the driver will collect it. The number has to be written on the box, so ask me when you pack it.
      question: I'm boxing up the faulty rinser. What return number do I write on it?
      reference: <value>
  follow_up:
    - values: {value: "[[Sumatra|Huila|Sidamo|Cerrado]]"}
      parts:
        - |
          U: We'd like to put a guest coffee on. What have you got at the moment?
          A!: There are three. The first is Kiambu, which is bright and sharp. The second is <value>, which is round and sweet. The third is Antigua, which is quite smoky.
          U: Sharp won't go down well here. Most people take it with milk.
          A: Then I'd skip that one, as it can taste sour in a latte.
          U: And we tried something smoky last year, and it didn't sell.
          A: In that case the choice is fairly clear.
      question: What was the second one called?
      reference: <value>
  old_topic:
    - values: {value: "[[eighteen|thirty|forty-two]] months"}
      parts:
        - |
          U: We're thinking about leasing a bigger espresso machine. How does that work?
          A: You pay monthly, with servicing included. A longer term lowers the payment but ties you in.
          U!: Our own lease on the shop decides it, then. We could sign for <value> and no longer.
          A: That's a term we can do. There's no hurry to decide.
      question: Coming back to leasing the bigger machine, how long a contract did I say we could commit to?
      reference: <value>
  distractor:
    - values: {value: "PO-<#4>", other: "PO-<#4>"}
      parts:
        - |
          U!: Please quote purchase order <value> on anything for the market stall.
          A: I will. It'll appear at the top of those invoices.
        - |
          U: Please quote purchase order <other> on anything for the wedding catering.
          A: Certainly, I've saved that against the account.
      question: Which purchase order number is for our stand at the market?
      reference: <value>
  unanswerable:
    - question: "[[What is the name of our landlord?|Which bank did I say we use?|How many seats did I say the café has?]]"
