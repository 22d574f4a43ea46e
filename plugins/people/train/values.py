"""Random names, addresses and look-alikes for the slots of a context."""

import random
import re
from collections.abc import Callable

import faker
import mimesis
from lexicon import Lexicon
from sources import Sources, is_alphabetic

# A text in parts, each with its label or none.
Parts = list[tuple[str, str | None]]

LOCALES = (
    "en_US " * 14
    + "en_GB " * 5
    + "en_CA en_AU en_NZ en_IN en_IE de_DE de_AT de_CH fr_FR fr_CA es_ES es_MX es_CO it_IT "
    "pt_BR pt_PT nl_NL nl_BE sv_SE no_NO da_DK fi_FI pl_PL cs_CZ sk_SK hu_HU ro_RO hr_HR sl_SI id_ID el_GR"
).split()
TITLES = (
    "Mr. Mrs. Ms. Dr. Mr Mrs Ms Dr Miss Prof. Professor Sir Judge Officer Nurse Senator President Herr Frau Mme Sr."
)
FIRMS = "Inc Inc. LLC Ltd GmbH Group Bank Corp Systems Hospital University Clinic Cafe Motors Labs Hotel Foundation Airlines"
STREETS = (
    "Street St St. Road Rd Rd. Avenue Ave Ave. Drive Dr Lane Ln Blvd Way Court Ct Place Close Terrace Pkwy Highway"
)
EPONYMOUS = (
    "disease disease syndrome syndrome sign test catheter score scale procedure reflex palsy lymphoma sarcoma ulcer "
    "fracture cyst cells tube drain line maneuver criteria stain node hernia thyroiditis esophagus phenomenon position"
)
PARTICLES = ["van", "van der", "de", "de la", "von", "bin", "al", "da", "di", "del", "Van", "De", "Le"]


class Values:
    def __init__(self, sources: Sources, lexicon: Lexicon) -> None:
        self.sources, self.lexicon = sources, lexicon
        self.fakers = {locale: faker.Faker(locale) for locale in LOCALES}
        self.english = self.fakers["en_US"]
        self.addresses = [mimesis.Address(locale, seed=0) for locale in mimesis.Locale]
        self.words = sorted(sources.dictionary)
        others: dict[str, Callable[[], str]] = {
            "org": self.firm,
            "city": self.city,
            "country": lambda: random.choice(sources.countries),
            "place": lambda: random.choice([self.city(), random.choice(sources.countries)]),
            "thing": self.thing,
            "word": self.word,
            "Word": lambda: self.word().capitalize(),
            "words": lambda: " ".join(self.word() for _ in range(random.randint(1, 5))),
            "Words": lambda: " ".join(self.word() for _ in range(random.randint(1, 4))).title(),
            "first_word": self.first,
            "last_word": self.last,
            "eponym": self.eponym,
            "typo": lambda: blend(self.word(), self.word()),
            "figure": lambda: random.choice(["{:,.0f}", "{:.2f}", "${:,.2f}"]).format(10 ** (6 * random.random())),
            "job": self.english.job,
            "date": lambda: self.english.date(
                random.choice(["%Y-%m-%d", "%m/%d/%Y", "%B %d, %Y", "%d %b %Y", "%B %d"])
            ),
            "day": lambda: random.choice([self.english.day_of_week(), self.english.month_name()]),
            "n": lambda: str(random.randint(1, 10 ** random.randint(1, 5))),
            "phone": lambda: self.faker().phone_number(),
            "email": self.english.email,
            "code": lambda: self.english.bothify(random.choice(["??-####", "#.#.#", "?###", "##:##"])).upper(),
        }
        people: dict[str, Callable[[], str]] = {
            "first": self.first,
            "last": self.last,
            "full": self.full,
            "name": lambda: random.choice([self.first, self.first, self.last, self.full, self.full, self.full])(),
        }
        self.makers = {slot: (make, None) for slot, make in others.items()} | {
            slot: (make, "person") for slot, make in people.items()
        }

    def fill(self, context: str) -> Parts:
        """Fills each `{slot}`, and takes one of each `{this|that}`."""
        parts: Parts = []
        for index, part in enumerate(re.split(r"\{([^{}]+)\}", context)):
            parts += self.slot(part) if index % 2 else [(part, None)]
        return parts

    def slot(self, slot: str) -> Parts:
        if "|" in slot:
            choice = random.choice(slot.split("|"))
            return self.slot(choice[1:]) if choice.startswith("@") else [(choice, None)]
        if slot == "who":
            return self.slot(random.choice(["name", "name", "name", "titled"]))
        if slot == "titled":
            return [(random.choice(TITLES.split()) + " ", None), *self.slot(random.choice(["last", "last", "full"]))]
        if slot == "street":
            return [(self.street(), "address")]
        if slot in ("address", "postal"):
            return self.address("\n" if slot == "postal" else random.choice([", ", ", ", ", ", " ", "\n"]))
        # Firms and places stand where names do, so the model must weigh the word as well as its context.
        if slot in ("name", "last", "first") and random.random() < 0.15:
            return [(self.known_thing(), None)]
        make, label = self.makers[slot]
        return [(make(), label)]

    def faker(self) -> faker.Faker:
        return self.fakers[random.choice(LOCALES)]

    def listed(self, lists: list[list[str]]) -> str:
        name, chance = random.choice(random.choice(lists)), random.random()
        if chance < 0.05:
            return blend(name, random.choice(random.choice(lists)))
        return random.choice(self.lexicon.unlisted_names) if chance < 0.15 else name

    def first(self) -> str:
        name = self.listed(self.sources.first_lists)
        return f"{name}-{self.first()}" if random.random() < 0.02 else name

    def last(self) -> str:
        name = self.listed(self.sources.last_lists)
        if random.random() > 0.08:
            return name
        return random.choice([f"{random.choice(PARTICLES)} ", "O'", "Mc", "al-", f"{self.last()}-"]) + name

    def full(self) -> str:
        first, last, initial = self.first(), self.last(), self.first()[0]
        middles = [f"{initial}.", initial, self.first()]
        unusual = [f"{first} {middle} {last}" for middle in middles] + [f"{initial}. {last}", f"{first} {initial}."]
        return random.choice(unusual) if random.random() < 0.25 else f"{first} {last}"

    def word(self) -> str:
        return str(self.english.word()) if random.random() < 0.6 else random.choice(self.words)

    def city(self) -> str:
        city = str(self.faker().city()) if random.random() < 0.4 else random.choice(self.sources.cities)
        return city.upper() if random.random() < 0.1 else city

    def eponym(self) -> str:
        name = self.last() + random.choice(["", "", "'s", f"-{self.last()}"])
        return f"{name} {random.choice(EPONYMOUS.split())}"

    def known_thing(self) -> str:
        """The more frequent ones are chosen more often."""
        words = self.lexicon.acronyms if random.random() < 0.2 else self.lexicon.other_proper_nouns
        return words[int(len(words) * random.random() ** 4)]

    def thing(self) -> str:
        known, made = self.known_thing(), blend(self.word(), self.word()).capitalize()
        longer = [f"{known} {self.word().capitalize()}", f"{self.word()} {self.word()}".title()]
        return random.choice([known] * 5 + [made, made.upper(), *longer])

    def firm(self) -> str:
        named = f"{random.choice([self.thing, self.thing, self.last, self.city])()} {random.choice(FIRMS.split())}"
        return random.choice([self.thing(), named, named, self.english.company()])

    def street(self) -> str:
        number, chance = random.randint(1, 10 ** random.randint(2, 5)), random.random()
        if chance < 0.3:
            name = random.choice([self.last(), self.city(), self.word().capitalize(), f"{random.randint(4, 99)}th"])
            street = f"{number} {random.choice(['', '', '', '', 'N ', 'West ', 'E. '])}{name} {random.choice(STREETS.split())}"
        else:
            street = random.choice(self.addresses).address() if chance < 0.45 else self.faker().street_address()
        if random.random() < 0.04:
            street = f"{random.choice(['PO Box', 'P.O. Box', 'Postfach'])} {number}"
        return street.replace("\n", ", ") if is_alphabetic(street) else self.street()

    def address(self, joint: str) -> Parts:
        local, chance = self.faker(), random.random()
        if chance < 0.25:
            return self.slot("street")
        if chance < 0.55:
            return [(local.address().replace("\n", joint), "address")]
        lines = [self.street()]
        if random.random() < 0.35:
            lines.insert(random.random() < 0.8, self.english.secondary_address())
        city, code, state = self.city(), local.postcode(), self.english.state_abbr()
        lines += random.choice(
            [[f"{city}, {state} {code}"], [f"{code} {city}"], [city, code], [f"{city} {code}"], [city]]
        )
        if random.random() < 0.25:
            lines.insert(len(lines) - (random.random() < 0.4), random.choice(self.sources.countries))
        return [(joint.join(lines), "address")]


def blend(start: str, end: str) -> str:
    """A word that is in no list."""
    return start[: len(start) // 2 + 1] + end[len(end) // 2 :].lower()
