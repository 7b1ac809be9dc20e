# Planning a long tour, with slots that are set and changed. script.py explains the notation.
characters: [22500, 42000]
cast:
  me: "[[Elena|Joseph|Anika|Martin|Leila|Hugo]]"
  month: "[[May|June|September]]"
values:
  date: "<2-28> <month>"
  price: "<68-240>"
  nights: "<2-4>"
  ref: "<@6>"
  time: "<6-20>:[[05|15|25|40|50]]"
  hotel: "[[Hotel|Pension|Residence|Casa]] [[Aurora|Belvedere|Central|Meridian|Florian|Orion|Magnolia|Europa|Linden|Stella]]"
  hotel_row: '  {"name": "[[Grand|Park|City|Garden|Old Town|River]] [[Suites|Inn|Rooms|Lodge|Apartments]]", "eur_per_night": <245-390>, "rating": <6-8>.<0-9>, "km_to_centre": <1-6>.<0-9>, "refundable": [[true|false]]},'
  route_row: '  {"service": "[[IC|EC|RJ|Bus]] <#3>", "departs": "<time?>", "changes": <2-3>, "eur": <60-190>, "seats_left": <1-40>},'
  slot_row: '  {"entry": "<9-17>:[[00|30]]", "places": 0, "guided": [[true|false]]},'
  fare: "<19-58>"
  entry: "<9-16>:[[15|45]]"
  high: "<17-29>"
system: You are the booking assistant of a travel agency. Search before you quote a price, hold a booking only when the traveller agrees, and keep track of the details that they give you. Dates can be moved until a hold is paid.
opening: |
  U: Hi, I'm <me>. Two of us are taking a long break to travel round Europe from <month>. I'd like to price up lots of options and hold the good ones, then fix the route at the end.
  A: What a trip, <me>! Holds are free and their dates can be moved, so we can take the places in any order you like.
scenes:
  - script: |
      U: [[Let's look at somewhere to stay in <city>.|Next, a room in <city>.|What about hotels in <city>?]] [[Say|Probably|I'm thinking]] <nights> nights from <date>. [[Which area is best?|Where should we be?|I don't know the city at all.]]
      C: search_hotels {"city": "<city>", "area": "<area>", "check_in": "<date>", "nights": <nights>, "guests": 2}
      T: {"city": "<city>", "results": [
      <hotel_row*5>
        {"name": "<hotel>", "eur_per_night": <price>, "rating": 9.<0-4>, "km_to_centre": 0.<3-9>, "refundable": true}
      ]}
      A: [[I'd stay in|I searched around|The area to go for is]] <area>, <why>. <hotel> [[is both the cheapest and the best rated there, at|stands out at|is the clear pick at]] €<price> a night[[, and it's refundable| with free cancellation|]].
      U: [[Hold <hotel>, please.|<hotel> sounds good, hold it.|Yes, put a hold on <hotel>.|€<price> is fine. Hold it.]]
      C: hold_hotel {"hotel": "<hotel>", "city": "<city>", "check_in": "<date>", "nights": <nights>}
      T: {"status": "held", "hold_id": "H-<ref>", "hotel": "<hotel>", "city": "<city>"}
      A: [[Held|That's held for you|Done]]: <nights> nights in <city> from <date>, under H-<ref>.
    table: &cities |
      city ; area ; why ; sight ; sight_tip ; food ; transport ; near ; outing
      Lisbon ; Chiado ; which is central and spares you the steepest hills ; the Jerónimos Monastery ; The queue has no shade, so take a hat ; grilled sardines, and custard tarts while they're still warm ; The metro and your feet cover most of it. The old trams are charming but packed by mid-morning ; Porto ; Sintra, for the palaces in the hills
      Seville ; Santa Cruz ; where the lanes stay shady and everything is walkable ; the Alcázar ; Leave at least an hour for the gardens ; spinach with chickpeas, and fried fish in a paper cone ; You'll walk nearly everywhere. Do as the locals do and stay indoors in mid-afternoon ; Granada ; Córdoba, for the great mosque
      Barcelona ; Gràcia ; which has squares full of locals and is quieter than the old town ; the Sagrada Família ; The stained glass is best when the sun is low ; bread rubbed with tomato, and fideuà by the sea ; A ten-trip ticket on the metro is the best value. Keep your bag in front of you ; Valencia ; Montserrat, for the monastery and the walks
      Lyon ; the Presqu'île ; between the two rivers and close to both stations ; the Lumière museum ; It's in the family's own villa, which is half the pleasure ; quenelles in a bouchon, and a pink praline tart ; The metro is quick, and a funicular saves you the climb to Fourvière ; Paris ; Annecy, for the lake
      Florence ; the Oltrarno ; just over the river from the crowds ; the Uffizi ; Start on the top floor while you're fresh ; ribollita, and a tripe sandwich if you're brave ; The centre is small and mostly closed to cars, so good shoes are all you need ; Bologna ; Siena, for the square and the cathedral
      Rome ; Monti ; a short walk from the Forum and full of small restaurants ; the Borghese Gallery ; Visits are limited to two hours, so arrive early to leave your bags ; cacio e pepe, and fried artichokes ; The metro misses much of the centre, so expect buses and a lot of cobbles ; Naples ; Ostia Antica, for the ruins without the crowds
      Vienna ; Neubau ; right behind the museums and good for cafés ; Schönbrunn Palace ; The park is free, and the view from the top is worth the walk ; boiled beef with horseradish, and apricot dumplings ; Trams and the underground run like clockwork, and a multi-day pass covers both ; Salzburg ; Melk, for the abbey and a boat down the Danube
      Prague ; Vinohrady ; which is leafy and ten minutes from the old town ; the castle ; Take the tram up and walk down ; beef in cream sauce with dumplings, and open sandwiches ; Trams go everywhere. Remember to stamp a paper ticket the first time you use it ; Dresden ; Kutná Hora, for the bone chapel
      Budapest ; the Palace District ; central but away from the late-night bars ; the Parliament ; You'll need your passports at the door ; goulash soup, and lángos from the market ; The metro is simple, and the number 2 tram along the river is a tour in itself ; Bratislava ; Szentendre, for the galleries and the boat back
      Kraków ; Kazimierz ; which has the best evenings and is near the main square ; Wawel Castle ; Each exhibition has its own ticket, so don't try for them all ; pierogi, and sour rye soup ; The old town is for walking, with trams for anything further out ; Warsaw ; Wieliczka, for the salt mine
      Berlin ; Prenzlauer Berg ; calm at night and well connected ; the Neues Museum ; Go to Nefertiti first, before the groups arrive ; a proper döner, and currywurst at least once ; It's far too spread out to walk, so get day tickets for the trains ; Hamburg ; Potsdam, for Sanssouci and its park
      Amsterdam ; De Pijp ; by the street market and cheaper than the canals ; the Van Gogh Museum ; Nothing is sold at the door, so keep the ticket on your phone ; herring with onions, and an Indonesian rice table ; Tap a bank card on the trams, and look both ways for bicycles ; Antwerp ; Haarlem, for the old centre and the dunes
      Copenhagen ; Vesterbro ; next to the main station and lively without being loud ; Rosenborg Castle ; The crown jewels are in the cellar, and easy to miss ; open rye sandwiches, and cardamom buns ; Hire bicycles, and raise a hand before you stop ; Gothenburg ; Helsingør, for Hamlet's castle
      Ljubljana ; Trnovo ; a quiet riverside walk from the centre ; the Plečnik House ; It's by guided visit only, in small groups ; Carniolan sausage, and rolled dumplings ; The centre has no cars, and you can cross it in a quarter of an hour ; Zagreb ; Bled, for the lake and the island
  - script: |
      U: [[How would we get from <near> to <city>?|Can you check <near> to <city>?|If we came to <city> from <near>, what are the options?]] [[Around|Some time near|Try]] <date>.
      C: search_routes {"from": "<near>", "to": "<city>", "date": "<date>", "passengers": 2}
      T: {"from": "<near>", "to": "<city>", "results": [
      <route_row*5>
        {"service": "IC <#3>", "departs": "<time>", "changes": 0, "eur": <fare>, "seats_left": <8-60>}
      ]}
      A: [[There's a direct train at <time> for €<fare> each.|The one to take leaves at <time>, with no changes, at €<fare> each.|Best is the <time>, which is direct and costs €<fare> a head.]] [[The others cost more and need at least two changes.|Everything else that day is dearer.|Fares tend to rise nearer the day.]]
    table: *cities
  - script: |
      U: [[We can't go to <city> and miss <sight>.|Everyone says to book <sight> in <city> ahead.|I'd love to see <sight> while we're in <city>.]] [[Is there anything on <date>?|Could you try <date>?]]
      C: search_tickets {"attraction": "<sight>", "city": "<city>", "date": "<date>"}
      T: {"attraction": "<sight>", "slots": [
      <slot_row*4>
        {"entry": "<entry>", "places": <2-9>, "guided": false}
      ]}
      A: [[Only the <entry> entry has room that day.|It's nearly full, but <entry> is open.|There are still places at <entry>.]] <sight_tip>.
    table: *cities
  - script: |
      U: [[What should we eat in <city>?|Food question: what is <city> known for?|What do we have to try in <city>?]]
      A: [[Look for|Don't leave without trying|Start with]] <food>. [[A few streets back from the main sights, prices drop a good deal.|Lunch menus are usually the best value.|Book ahead for a Friday or Saturday.|]]
      U: [[And is <city> easy to get around?|Do we need a travel pass for <city>?|How do people get about in <city>?]]
      A: <transport>.
    table: *cities
  - script: |
      U: [[If we had a spare day in <city>, where would you go?|Is there a good day trip from <city>?|We might want a day out of <city>. Any thoughts?]]
      A: [[I'd choose|The classic one is|Go to]] <outing>. [[Set off early and you'll be back for dinner.|There's no need for a tour, as public transport does it.|A weekday is much quieter.]]
    table: *cities
  - script: |
      U: [[A general question:|Before I forget,|Changing the subject,]] <question>?
      A: <answer>.
    table: |
      question ; answer
      is a rail pass worth it for us ; It depends on how fixed your plans are. Advance fares usually beat a pass, but a pass wins if you like to decide on the day. Some fast trains charge for a seat on top
      how much cash should we carry ; Very little. Cards work almost everywhere, and a small amount covers markets and toilets. If a machine offers to convert the currency for you, decline
      what happens if we miss a connection ; On a through ticket you can normally take the next train, so get the delay confirmed by staff. On separate tickets you may have to buy again, so leave longer gaps
      when should we buy insurance ; As soon as you pay for anything, since cancellation cover starts from that day. Check the longest single trip that the policy allows
      suitcases or rucksacks ; Whichever you can lift over your head onto a rack. Pack for a week and plan on using launderettes
      are night trains any good ; They save a hotel night and a day of travel, if you can sleep on them. Pay for a couchette at least, because a seat is miserable
      what is this city tax that hotels mention ; It's a small local charge for each person and night, paid at the desk. It's generally not included in the prices that I quote
      can we leave bags somewhere between checkout and a late train ; Most hotels will keep them for the day at no charge, and big stations have lockers
      how many places is too many ; If most stops are under three nights, you'll remember the stations better than the cities. Leave a blank day each week
probes:
  early_fact:
    - values: {value: "[[Manchester|Edinburgh|Dublin|Birmingham]]"}
      parts:
        - |
          U!: For when we get to flights, we live twenty minutes from <value> airport and would much rather not set off from anywhere else.
          A: That makes sense. I'll use it for the journey out and the journey home.
      question: "[[Which city are we departing from?|Where does our outbound plane leave from?]]"
      reference: <value>
  corrected:
    - values: {old: "[[3|6|8]] October", value: "[[17|21|24]] October"}
      parts:
        - |
          U: We have to be home by <old>, because that's when I go back to work.
          A: Understood. I'll treat that as the last possible day for the return flight.
        - |
          U!: Good news, my leave has been extended. The date we need to be back is now <value>.
          A: Lovely, that gives you some breathing room. I've updated the return date.
      question: By what date do we have to be home?
      reference: <value>
    - values: {old: "[[5,000|5,500|6,000]] euros", value: "[[7,200|7,800|8,400]] euros"}
      parts:
        - |
          U: Our total budget for the trip is <old>, not counting food.
          A: Thanks. I'll tell you if the holds start adding up to more than that.
        - |
          U!: We've sold the old camper van, so scratch what I said about money. We can go up to <value>.
          A: That opens things up. I'll work to the new figure.
      question: What is our total budget for the trip?
      reference: <value>
  two_facts:
    - values: {name: "[[Noemi|Stefan|Carys|Bruno]]", value: "[[shellfish|sesame|walnuts|celery]]"}
      parts:
        - |
          U!: The second traveller is my cousin <name>, by the way. We've been promising each other this trip since school.
          A: How nice to be doing it at last. I'll need full names only when we come to pay.
        - |
          U!: Something for any meal bookings: <name> can't eat <value>, not even a trace.
          A: I'll put that on every reservation that includes food.
      question: Which food does my cousin have to avoid?
      reference: <value>
  instruction:
    - parts:
        - |
          U!: Please never suggest Ryanair or even name it. We had a dreadful time with them and I don't want to hear about it.
          A: Understood, I'll leave them out entirely.
      question: Which budget airlines should we look at for getting home?
      check: {forbidden: [Ryanair]}
  tool_value:
    - values: {value: "TP-<#7>"}
      parts:
        - |
          U: Let's get the insurance done now. The standard cover for both of us, please.
          C: buy_insurance {"plan": "standard", "travellers": 2}
          T!: {"product": "travel insurance", "policy_number": "<value>", "status": "active", "excess_eur": 75}
          A: You're both covered from today. The documents are on their way by email.
      question: A form is asking for our insurance policy number. What is it?
      reference: <value>
  follow_up:
    - values: {value: "[[Hvar|Naxos|Elba|Menorca]]"}
      parts:
        - |
          U: We'll need a few days on an island at some point to recover. Give me three.
          A!: The first is Capri, which is glamorous and expensive. The second is <value>, which is relaxed and good for swimming. The third is Corsica, which is wild and mountainous.
          U: Glamorous isn't really us.
          A: Then I'd drop it. You'd be paying a lot for the name.
          U: And neither of us wants to drive on mountain roads.
          A: That leaves one obvious candidate.
      question: Remind me, which was the second?
      reference: <value>
  old_topic:
    - values: {value: "[[hot-air balloon ride|cooking class|night at the opera|sunset sailing trip]]"}
      parts:
        - |
          U: I'll turn forty while we're away, and I'd like to mark it somehow.
          A: You should! Would you rather have something grand, or something you'd never do at home?
          U!: The latter. I think I've settled on a <value>, but let's not book it yet.
          A: A fine choice. We'll fit it in once the route is fixed.
      question: Back to my fortieth birthday. What did I choose to do for it?
      reference: <value>
  distractor:
    - values: {value: "<#8>", other: "<#8>"}
      parts:
        - |
          U!: My rail loyalty number is <value>, if you can add it to the bookings.
          A: I can, and the points will show after you travel.
        - |
          U: My hotel loyalty number is <other>, if you can add it to the bookings.
          A: Saved. Not every place takes part, but I'll add it where they do.
      question: What is my membership number for the trains?
      reference: <value>
  unanswerable:
    - question: "[[When does my passport expire?|What is my home postcode?|Who is looking after our cat while we're away?]]"
