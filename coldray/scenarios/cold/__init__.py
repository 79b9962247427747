"""The `cold` scenario: hidden items are ranked among themselves."""

from coldray.trials.declaration import Declaration

DECLARATION = Declaration(purpose="Find which method ranks new items best.", trials="trials:Cold")
