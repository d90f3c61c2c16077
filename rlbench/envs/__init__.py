"""Problems: finite MDPs as outcome tables, logged episodes and Gymnasium environments."""
